use tracegate_index::{DefinitionKind, FileFacts, Format};
use tracegate_llm::mask;

/// A file's facts as a review may show them. `bytes` is absent if the file is too large to read.
pub fn read_facts(format: Format, bytes: Option<&[u8]>) -> FileFacts {
    let mut facts = bytes.map_or_else(FileFacts::too_large, |bytes| tracegate_index::parse(format, bytes));
    // A test is named by a string, which may hold anything.
    for test in facts.definitions.iter_mut().filter(|it| it.kind == DefinitionKind::Test) {
        test.name = mask(&test.name).into_owned();
    }
    facts
}

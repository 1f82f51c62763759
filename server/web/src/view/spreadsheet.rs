//! CSV in which no cell is a formula.

pub fn rows(rows: impl Iterator<Item = impl IntoIterator<Item = String>>) -> csv::Result<Vec<u8>> {
    // Quoted always, since a spreadsheet may split at `;` too.
    let mut writer = csv::WriterBuilder::new().quote_style(csv::QuoteStyle::Always).from_writer(Vec::new());
    for row in rows {
        writer.write_record(row.into_iter().map(as_text))?;
    }
    Ok(writer.into_inner().map_err(csv::IntoInnerError::into_error)?)
}

fn as_text(cell: String) -> String {
    let starts_a_formula = cell.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    if starts_a_formula || cell.starts_with(['\t', '\r']) { format!("'{cell}") } else { cell }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formulas_stay_text() {
        let row = ["=1+1", " @x", "a;=b", "say \"hi\"\n"].map(str::to_owned);
        let text = String::from_utf8(rows([row].into_iter()).unwrap()).unwrap();
        assert_eq!(text, "\"'=1+1\",\"' @x\",\"a;=b\",\"say \"\"hi\"\"\n\"\n");
    }
}

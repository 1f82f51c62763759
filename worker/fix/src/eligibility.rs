use tracegate_domain::{Cause, CauseKind, Finding};

use crate::Checkout;
use crate::patch::{PatchError, open};

/// Whether a patch could mend the file that the finding stands in. It blocks.
pub fn check_eligibility(head: &Checkout, finding: &Finding) -> Result<(), Cause> {
    match open(head, &finding.path) {
        // A finding on what the change deleted has no file left.
        Ok(file)
            if file.old.is_none() && finding.evidence.iter().all(|cited| cited.commit == head.commit) =>
        {
            Err(Cause::new(CauseKind::Patch, format!("The head has no `{}`.", finding.path)))
        }
        Ok(_) => Ok(()),
        Err(error) => Err(error.cause()),
    }
}

impl PatchError {
    pub fn cause(&self) -> Cause {
        match self {
            Self::Refused(why) => Cause::new(CauseKind::Patch, tracegate_llm::mask(why)),
            Self::Git(error) => error.cause(),
        }
    }
}

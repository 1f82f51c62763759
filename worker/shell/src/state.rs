#[derive(Debug, Clone, Default, PartialEq)]
pub struct Carried {}
impl Carried {
    pub fn is_empty(&self) -> bool { true }
}

#[derive(Clone, Debug)]
pub struct Guard;
impl Guard {
    pub fn holds(&self, _: &crate::Launch) -> bool {
        true
    }
}

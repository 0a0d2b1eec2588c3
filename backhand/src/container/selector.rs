//! Naming one filesystem among several, by the partitions, volumes and members that lead to it.

use super::location::{EnteredLayer, Location};

impl EnteredLayer<'_> {
    /// What tells its payload from the others: a name, a number, or both where names repeat.
    fn payload_label(&self) -> Option<String> {
        let payloads = &self.layer.payloads;
        let number = self.payload_index + 1;
        let Some(name) = self.payload().names.first() else {
            return (payloads.len() > 1).then(|| format!("part{number}"));
        };
        let is_repeated = payloads.iter().filter(|it| it.names.first() == Some(name)).count() > 1;
        Some(if is_repeated { format!("{name}~{number}") } else { name.clone() })
    }
}

impl Location<'_> {
    /// For each step, where it begins in its slot unless that is the start, and which payload it takes.
    fn labels(&self) -> Vec<String> {
        let mut labels = Vec::new();
        for step in &self.0 {
            labels.extend((step.start > 0).then(|| format!("@{}", step.start)));
            labels.extend(step.entered.as_ref().and_then(EnteredLayer::payload_label));
        }
        labels
    }

    fn names(&self) -> impl Iterator<Item = &String> {
        self.0.iter().filter_map(|step| step.entered.as_ref()).flat_map(|it| &it.payload().names)
    }

    /// What no other filesystem of the file has.
    pub fn selector(&self) -> String {
        Some(self.labels().join(":")).filter(|it| !it.is_empty()).unwrap_or_else(|| "@0".into())
    }

    /// Whether a partition, volume or member with a name lies on the way.
    pub fn has_name(&self) -> bool {
        self.names().next().is_some()
    }

    /// Whether `wanted` is the selector, or one name on the way, or the end of a member's path.
    pub fn answers_to(&self, wanted: &str) -> bool {
        let wanted_end = format!("/{}", wanted.trim_start_matches('/'));
        let is_meant = |name: &String| format!("/{name}").ends_with(&wanted_end);
        self.selector() == wanted || self.labels().iter().chain(self.names()).any(is_meant)
    }
}

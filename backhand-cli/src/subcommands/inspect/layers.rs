//! The layers around a filesystem, in words.

use backhand::container::CheckedLayer;
use backhand::inspect::Size;
use backhand::text::escape;

/// What a layer holds, its room and the state of its checks.
pub fn details(checked: &CheckedLayer) -> String {
    let layer = &checked.layer;
    let part = layer.payload_name.as_ref().map(|name| format!("in {}", escape(name.as_bytes())));
    let room = layer.room.map_or("room not stated".into(), |room| format!("room {}", Size(room)));
    let wrong = checked.checksums.iter().filter(|it| !it.is_valid());
    let wrong: Vec<_> = wrong.map(ToString::to_string).collect();
    let checks = match (&checked.checksums[..], &wrong[..]) {
        ([], _) => None,
        (_, [only]) => Some(format!("WRONG {only}")),
        (_, [first, rest @ ..]) => Some(format!("WRONG {first} and {} more", rest.len())),
        ([only], []) => Some(format!("{only} ok")),
        (all, []) => Some(format!("{} checks ok", all.len())),
    };
    [part, Some(room), checks].into_iter().flatten().collect::<Vec<_>>().join(", ")
}

/// A row for each layer, and below it one for each of its facts and caveats.
pub fn rows(layers: &[CheckedLayer]) -> Vec<(String, String)> {
    let mut rows = Vec::new();
    for checked in layers {
        let layer = &checked.layer;
        rows.push((format!("  {}", layer.id), format!("{}: {}", layer.name, details(checked))));
        let facts =
            layer.facts.iter().map(|(name, value)| format!("{}: {value}", name.replace('_', " ")));
        let caveats = layer.caveats.iter().map(|caveat| format!("on an edit: {caveat}"));
        rows.extend(facts.chain(caveats).map(|line| (String::new(), escape(line.as_bytes()))));
    }
    rows
}

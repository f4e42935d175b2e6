//! Making pods use the images that were loaded into the nodes, whatever their pull policy says.

use serde_json::{Value, json};

use crate::error::Result;
use crate::objects::text;
use crate::scenario::read_rendered;

/// In a scenario, this image stands for the running binary.
pub const OWN: &str = "draingauge";

#[derive(Debug, Clone, Default)]
pub struct Images {
    /// What `image: draingauge` stands for.
    pub own: String,
    pub loaded: Vec<String>,
}

impl Images {
    /// Mends each container in an object or a patch. Says whether any could not have run as it was.
    pub fn adapt(&self, value: &mut Value) -> bool {
        let image = text(&value["image"]).to_owned();
        let is_loaded = || value["name"].is_string() && self.loaded.iter().any(|it| full_name(it) == full_name(&image));
        if image == OWN {
            (value["image"], value["imagePullPolicy"]) = (json!(self.own), json!("IfNotPresent"));
            return true;
        } else if is_loaded() {
            let policy = std::mem::replace(&mut value["imagePullPolicy"], json!("IfNotPresent"));
            return policy == "Always" || (text(&policy).is_empty() && full_name(&image).ends_with(":latest"));
        }
        let inside: Vec<_> = match value {
            Value::Object(map) => map.values_mut().collect(),
            Value::Array(list) => list.iter_mut().collect(),
            Value::Null | Value::Bool(_) | Value::Number(_) | Value::String(_) => Vec::new(),
        };
        inside.into_iter().map(|inner| u32::from(self.adapt(inner))).sum::<u32>() > 0
    }

    /// As Helm's post-renderer. A document that starts with a brace would be taken for JSON after Helm has rewritten it.
    pub fn post_render(&self, rendered: &[u8]) -> Result<String> {
        let mut documents = String::new();
        for mut manifest in read_rendered("<helm>", rendered)? {
            self.adapt(&mut manifest.object);
            documents += "---\n";
            for (key, value) in manifest.object.as_object().into_iter().flatten() {
                documents += &format!(
                    "{}: {value}\n",
                    if key.chars().all(char::is_alphabetic) { key.clone() } else { json!(key).to_string() }
                );
            }
        }
        Ok(documents)
    }
}

/// As containerd names it: `web` is `docker.io/library/web:latest`.
pub fn full_name(image: &str) -> String {
    let (registry, path) = match image.split_once('/') {
        Some((host, path)) if host.contains(['.', ':']) || host == "localhost" => (host, path),
        _ => ("docker.io", image),
    };
    let library = if registry == "docker.io" && !path.contains('/') { "library/" } else { "" };
    format!("{registry}/{library}{path}{}", if path.contains(':') { "" } else { ":latest" })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn images() -> Images {
        Images { own: "own:1".into(), loaded: vec!["web".into(), "shop/api:2".into(), "localhost:5000/db:3".into()] }
    }

    #[test]
    fn a_loaded_image_is_never_pulled_however_it_is_spelled() {
        for (image, policy, would_be_pulled, becomes) in [
            ("web", None, true, Some("IfNotPresent")),
            ("docker.io/library/web:latest", None, true, Some("IfNotPresent")),
            ("docker.io/shop/api:2", Some("Always"), true, Some("IfNotPresent")),
            ("localhost:5000/db:3", None, false, Some("IfNotPresent")),
            ("web:2", Some("Always"), false, Some("Always")),
            ("other.example/web", None, false, None),
        ] {
            let mut pod = json!({"containers": [{"name": "app", "image": image, "imagePullPolicy": policy}]});
            assert_eq!(images().adapt(&mut pod), would_be_pulled, "{image}");
            assert_eq!(pod["containers"][0]["imagePullPolicy"].as_str(), becomes, "{image}");
        }
    }

    #[test]
    fn post_rendering_changes_the_images_and_nothing_else() {
        let pod = |container: &str| {
            let metadata = "{name: a, labels: {on: 'yes', n: '010'}}";
            format!("apiVersion: v1\nkind: Pod\nmetadata: {metadata}\nspec: {{mode: 0644, containers: [{container}]}}")
        };
        let rendered = images().post_render(pod("{image: repeated, name: a, image: draingauge}").as_bytes()).unwrap();
        let object = |text: &str| read_rendered("", text.as_bytes()).unwrap().remove(0).object;
        assert_eq!(object(&rendered), object(&pod("{name: a, image: 'own:1', imagePullPolicy: IfNotPresent}")));
    }
}

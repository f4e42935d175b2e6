//! The words that name a chart or an image, and the keys that they become.

use super::Words;
use super::draft::{Entry, scalar};
use crate::error::{Error, Result};

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "A chart or an image")]
pub struct DeployWords {
    /// A chart to install with your helm, in a namespace of the run's own
    #[arg(long, conflicts_with_all = ["command", "manifests"])]
    pub chart: Option<String>,
    /// A values file. May be repeated
    #[arg(long, value_name = "FILE", requires = "chart")]
    pub values: Vec<String>,
    /// Values as helm takes them: image.tag=1.4,replicaCount=3. May be repeated
    #[arg(long, value_name = "NAME=VALUE", requires = "chart")]
    pub set: Vec<String>,
    /// Upgrade to this chart under traffic, and roll back
    #[arg(long, value_name = "CHART", requires = "chart")]
    pub upgrade_chart: Option<String>,
    /// Upgrade to this values file, on top of the others, and roll back. May be repeated
    #[arg(long, value_name = "FILE", requires = "chart")]
    pub upgrade_values: Vec<String>,
    /// Upgrade to these values, on top of the others, and roll back. May be repeated
    #[arg(long, value_name = "NAME=VALUE", requires = "chart")]
    pub upgrade_set: Vec<String>,
    /// An image to run, with --port. Beside a chart, manifests or a workload, one to load into kind. May be repeated
    #[arg(long, conflicts_with = "command")]
    pub image: Vec<String>,
    /// A variable for the image that is run. NAME alone takes its value from here. May be repeated
    #[arg(long, value_name = "NAME=VALUE", requires = "image", conflicts_with_all = ["chart", "manifests", "workload"])]
    pub env: Vec<String>,
}

impl Words {
    /// Whether the first `--image` is the target itself, and so takes --replicas and --ready.
    pub(super) fn runs_image(&self) -> bool {
        !self.deploy.image.is_empty()
            && self.deploy.chart.is_none()
            && self.manifests.is_empty()
            && self.workload.is_empty()
    }

    /// Keys of `target`.
    pub(super) fn installer(&self) -> Result<Vec<Option<Entry>>> {
        let deploy = &self.deploy;
        let (run, loaded) = deploy.image.split_at(usize::from(self.runs_image()));
        let variable = |typed: &String| match typed.split_once('=') {
            Some((name, value)) => (scalar(name), quoted(value)),
            None => (scalar(typed), format!("{{env: {}}}", scalar(typed))),
        };
        let image = run.first().and_then(|name| {
            let keys = [
                Some(Entry::new("name", name, "")),
                Entry::given("replicas", &self.local.replicas, ""),
                Entry::given("ready", &self.local.ready, ""),
                mapping("env", deploy.env.iter().map(variable), ""),
            ];
            section("image", keys, "--image")
        });
        let helm = section("helm", release(&deploy.chart, &deploy.values, &deploy.set)?, "--chart");
        Ok(vec![helm, image, Entry::listed("images", loaded, "--image")])
    }

    /// The step that the `--upgrade-` flags ask for.
    pub(super) fn upgrade(&self) -> Result<Option<Entry>> {
        let DeployWords { upgrade_chart, upgrade_values, upgrade_set, .. } = &self.deploy;
        Ok(section("upgrade", release(upgrade_chart, upgrade_values, upgrade_set)?, "the upgrade"))
    }
}

fn release(chart: &Option<String>, values: &[String], set: &[String]) -> Result<[Option<Entry>; 3]> {
    let mut pairs: Vec<(String, String)> = Vec::new();
    for typed in set.iter().flat_map(|typed| split(typed)) {
        // It is not repeated: it may be the rest of a secret.
        let unnamed =
            || Error::Input("a value to set reads NAME=VALUE. Put a backslash before a comma of its own".into());
        let (name, value) = typed.split_once('=').ok_or_else(unnamed)?;
        let named = match value.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) {
            Some(list) => {
                split(list).iter().zip(0..).map(|(item, at)| (format!("{name}[{at}]"), typed_as_helm(item))).collect()
            }
            None => vec![(name.to_owned(), typed_as_helm(value))],
        };
        for (name, value) in named {
            pairs.retain(|(earlier, _)| *earlier != scalar(&name));
            pairs.push((scalar(&name), value));
        }
    }
    Ok([Entry::given("chart", chart, ""), Entry::listed("values", values, ""), mapping("set", pairs, "")])
}

/// At each comma that is neither escaped nor within a list's braces.
fn split(typed: &str) -> Vec<&str> {
    let (mut last, mut in_list) = (' ', false);
    let is_separator = |c: char| {
        let before = std::mem::replace(&mut last, c);
        in_list = (in_list && c != '}') || (before == '=' && c == '{');
        c == ',' && before != '\\' && !in_list
    };
    typed.split(is_separator).filter(|part| !part.is_empty()).collect()
}

fn typed_as_helm(value: &str) -> String {
    let is_number = value.parse::<i64>().is_ok_and(|number| number.to_string() == value);
    match value.to_lowercase() {
        literal if is_number || matches!(literal.as_str(), "true" | "false" | "null") => literal,
        _ => quoted(&value.replace("\\,", ",").replace("\\.", ".")),
    }
}

fn quoted(text: &str) -> String {
    Some(scalar(text)).filter(|yaml| yaml.starts_with('"')).unwrap_or_else(|| format!("\"{text}\""))
}

fn section<const N: usize>(key: &'static str, entries: [Option<Entry>; N], flag: &'static str) -> Option<Entry> {
    mapping(key, entries.into_iter().flatten().map(|entry| (entry.key.into(), entry.yaml)), flag)
}

fn mapping(key: &'static str, pairs: impl IntoIterator<Item = (String, String)>, flag: &'static str) -> Option<Entry> {
    let pairs: Vec<_> = pairs.into_iter().map(|(name, yaml)| format!("{name}: {yaml}")).collect();
    (!pairs.is_empty()).then(|| Entry { key, yaml: format!("{{{}}}", pairs.join(", ")), flag })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn set(typed: &[&str]) -> Result<String> {
        let [.., set] = release(&None, &[], &Vec::from_iter(typed.iter().map(ToString::to_string)))?;
        Ok(set.unwrap().yaml)
    }

    #[test]
    fn values_are_split_and_typed_as_helm_does_it() {
        assert_eq!(
            set(&["tag=1.10,n=3,on=True", "zip=010,n=4"]).unwrap(),
            r#"{tag: "1.10", on: true, zip: "010", n: 4}"#
        );
        assert_eq!(set(&[r"a=x\,y=z,b={1,c},d="]).unwrap(), r#"{a: "x,y=z", "b[0]": 1, "b[1]": "c", d: ""}"#);
        assert!(!set(&["password=one,two"]).unwrap_err().to_string().contains("two"));
    }
}

//! The running binary as an OCI image, made with no container engine. The same binary always gives the same bytes.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use base64::Engine;
use serde_json::{Value, json};
use tar::{Builder, EntryType, Header};

use crate::error::{Error, Result};

const BINARY: &str = "/usr/local/bin/draingauge";
/// The user that distroless images call nonroot.
pub const USER: i64 = 65532;

/// This binary's, as images and nodes name it.
pub fn architecture() -> &'static str {
    match std::env::consts::ARCH {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        other => other,
    }
}

pub struct Image {
    /// Its tag names its content, so a node never runs a stale one.
    pub name: String,
    layer: Blob,
    config: Blob,
}

struct Blob {
    bytes: Vec<u8>,
    sha256: String,
}

impl Blob {
    fn new(bytes: impl Into<Vec<u8>>) -> Self {
        let bytes = bytes.into();
        let digest = ring::digest::digest(&ring::digest::SHA256, &bytes);
        Self { sha256: digest.as_ref().iter().map(|byte| format!("{byte:02x}")).collect(), bytes }
    }

    fn path(&self) -> String {
        format!("blobs/sha256/{}", self.sha256)
    }

    fn descriptor(&self, kind: &str) -> Value {
        json!({
            "mediaType": format!("application/vnd.oci.image.{kind}"),
            "digest": format!("sha256:{}", self.sha256),
            "size": self.bytes.len(),
        })
    }
}

impl Image {
    pub fn of_this_binary() -> Result<Self> {
        if !cfg!(target_os = "linux") {
            return Err(Error::Input(
                "only a Linux binary can be packed as the agent's image. Build the project's Dockerfile, \
                 load or push that image, and name it in agent.image"
                    .into(),
            ));
        }
        Self::pack().map_err(|error| Error::Harness(format!("cannot pack this binary as an image: {error}")))
    }

    fn pack() -> io::Result<Self> {
        // This path still leads to the running binary after a build has replaced its file.
        let binary = PathBuf::from(format!("/proc/{}/exe", std::process::id()));
        let libraries = libraries(&binary)?;
        let mut layer = Archive::new();
        layer.file(Path::new(BINARY), &std::fs::read(&binary)?)?;
        layer.link(Path::new("/bin/sleep"), Path::new(BINARY))?;
        layer.file(Path::new("/etc/ssl/certs/ca-certificates.crt"), trusted_roots().as_bytes())?;
        for library in &libraries {
            layer.file(library, &std::fs::read(library)?)?;
        }
        let layer = Blob::new(layer.finish()?);

        let folders: BTreeSet<_> = libraries.iter().filter_map(|library| library.parent()?.to_str()).collect();
        let config = Blob::new(
            json!({
                "architecture": architecture(),
                "os": "linux",
                "config": {
                    "Entrypoint": [BINARY],
                    "Env": ["PATH=/usr/local/bin:/bin", format!("LD_LIBRARY_PATH={}", Vec::from_iter(folders).join(":"))],
                    "User": format!("{USER}:{USER}"),
                },
                "rootfs": {"type": "layers", "diff_ids": [format!("sha256:{}", layer.sha256)]},
            })
            .to_string(),
        );
        let name = format!("localhost/draingauge:{}-{}", env!("CARGO_PKG_VERSION"), &config.sha256[..12]);
        Ok(Self { name, layer, config })
    }

    /// An OCI archive, with the index that `docker load` reads as well.
    pub fn archive(&self) -> io::Result<Vec<u8>> {
        let manifest = Blob::new(
            json!({
                "schemaVersion": 2,
                "mediaType": "application/vnd.oci.image.manifest.v1+json",
                "config": self.config.descriptor("config.v1+json"),
                "layers": [self.layer.descriptor("layer.v1.tar")],
            })
            .to_string(),
        );
        let mut entry = manifest.descriptor("manifest.v1+json");
        entry["annotations"] =
            json!({"io.containerd.image.name": self.name, "org.opencontainers.image.ref.name": self.name});
        let mut archive = Archive::new();
        for (path, content) in [
            ("oci-layout", json!({"imageLayoutVersion": "1.0.0"})),
            ("index.json", json!({"schemaVersion": 2, "manifests": [entry]})),
            (
                "manifest.json",
                json!([{"Config": self.config.path(), "RepoTags": [self.name], "Layers": [self.layer.path()]}]),
            ),
        ] {
            archive.file(Path::new(path), content.to_string().as_bytes())?;
        }
        for blob in [&manifest, &self.config, &self.layer] {
            archive.file(Path::new(&blob.path()), &blob.bytes)?;
        }
        archive.finish()
    }
}

/// With this variable set, glibc's loader lists what it would load and runs nothing. A static binary lists none.
fn libraries(binary: &Path) -> io::Result<BTreeSet<PathBuf>> {
    let listing = Command::new(binary).arg("--version").env("LD_TRACE_LOADED_OBJECTS", "1").output()?;
    Ok(String::from_utf8_lossy(&listing.stdout)
        .lines()
        .filter_map(|line| Some(line.rsplit_once(" (0x")?.0.rsplit("=> ").next()?.trim()))
        .filter(|path| path.starts_with('/'))
        .map(PathBuf::from)
        .collect())
}

/// This host's, so that the agent trusts what its user does.
fn trusted_roots() -> String {
    let roots = rustls_native_certs::load_native_certs().certs;
    let encoded: BTreeSet<_> =
        roots.iter().map(|root| base64::engine::general_purpose::STANDARD.encode(root)).collect();
    encoded.iter().map(|root| format!("-----BEGIN CERTIFICATE-----\n{root}\n-----END CERTIFICATE-----\n")).collect()
}

struct Archive {
    tar: Builder<Vec<u8>>,
    folders: BTreeSet<PathBuf>,
}

impl Archive {
    fn new() -> Self {
        Self { tar: Builder::new(Vec::new()), folders: BTreeSet::new() }
    }

    fn header(kind: EntryType, size: usize) -> Header {
        let mut header = Header::new_gnu();
        header.set_entry_type(kind);
        header.set_mode(0o755);
        header.set_uid(0);
        header.set_gid(0);
        header.set_mtime(0);
        header.set_size(size as u64);
        header
    }

    /// Adds the folders above `path`, and gives it as an archive spells it.
    fn make_room<'a>(&mut self, path: &'a Path) -> io::Result<&'a Path> {
        let path = path.strip_prefix("/").unwrap_or(path);
        let above: Vec<_> = path.ancestors().skip(1).filter(|folder| !folder.as_os_str().is_empty()).collect();
        for folder in above.into_iter().rev() {
            if self.folders.insert(folder.to_owned()) {
                self.tar.append_data(&mut Self::header(EntryType::Directory, 0), folder, io::empty())?;
            }
        }
        Ok(path)
    }

    fn file(&mut self, path: &Path, content: &[u8]) -> io::Result<()> {
        let path = self.make_room(path)?;
        self.tar.append_data(&mut Self::header(EntryType::Regular, content.len()), path, content)
    }

    fn link(&mut self, path: &Path, target: &Path) -> io::Result<()> {
        let path = self.make_room(path)?;
        self.tar.append_link(&mut Self::header(EntryType::Symlink, 0), path, target)
    }

    fn finish(self) -> io::Result<Vec<u8>> {
        self.tar.into_inner()
    }
}

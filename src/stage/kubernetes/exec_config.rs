//! The kubeconfig of an `exec` step. It holds credentials, so it is private and does not outlive the run.

use std::fs::Permissions;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Stdio;

use kube::config::Kubeconfig;
use tempfile::TempDir;
use tokio::process::{Child, Command};

pub struct ExecConfig {
    folder: TempDir,
    /// Removes the folder when its input ends, as it does if this process is killed.
    _remover: Child,
}

impl ExecConfig {
    /// It is a file with a name, because kubectl locks and rewrites it to store a refreshed token.
    pub fn write(kubeconfig: &Kubeconfig) -> io::Result<Self> {
        let folder =
            tempfile::Builder::new().prefix("draingauge-").permissions(Permissions::from_mode(0o700)).tempdir()?;
        let remover = Command::new("/bin/sh")
            .args(["-c", r#"read -r _; rm -rf -- "$0""#])
            .arg(folder.path())
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()?;
        let written = Self { folder, _remover: remover };
        std::fs::write(written.path(), serde_json::to_vec(kubeconfig)?)?;
        std::fs::set_permissions(written.path(), Permissions::from_mode(0o600))?;
        Ok(written)
    }

    pub fn path(&self) -> PathBuf {
        self.folder.path().join("kubeconfig")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn it_is_private_and_goes_even_if_no_destructor_runs() {
        let ExecConfig { folder, _remover: mut remover } = ExecConfig::write(&Kubeconfig::default()).unwrap();
        let folder = folder.keep();
        assert_eq!(folder.metadata().unwrap().permissions().mode() & 0o777, 0o700);
        assert!(folder.join("kubeconfig").exists());
        // This closes its input, as the death of this process would.
        remover.wait().await.unwrap();
        assert!(!folder.exists());
    }
}

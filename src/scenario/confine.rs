//! Keeping manifests within a namespace of the run's own.

use std::collections::HashMap;

use super::manifest::Manifest;

/// The kinds of Kubernetes' own that have no namespace. The stage asks the cluster about the rest.
const CLUSTER_SCOPED: [&str; 26] = [
    "APIService",
    "CSIDriver",
    "CSINode",
    "CertificateSigningRequest",
    "ClusterRole",
    "ClusterRoleBinding",
    "CustomResourceDefinition",
    "DeviceClass",
    "FlowSchema",
    "GatewayClass",
    "IPAddress",
    "IngressClass",
    "MutatingAdmissionPolicy",
    "MutatingAdmissionPolicyBinding",
    "MutatingWebhookConfiguration",
    "Namespace",
    "Node",
    "PersistentVolume",
    "PriorityClass",
    "PriorityLevelConfiguration",
    "RuntimeClass",
    "ServiceCIDR",
    "StorageClass",
    "ValidatingAdmissionPolicy",
    "ValidatingAdmissionPolicyBinding",
    "ValidatingWebhookConfiguration",
];

/// Makes sure that the objects can touch nothing outside a namespace of the run's own.
pub(super) fn confine(manifests: &mut [Manifest], ignore_namespace: bool) -> Result<(), String> {
    let mut seen = HashMap::new();
    for manifest in manifests {
        let what = format!("{} `{}`", manifest.kind(), manifest.name());
        if CLUSTER_SCOPED.contains(&manifest.kind())
            && (!manifest.group().contains('.') || manifest.group().ends_with(".k8s.io"))
        {
            let why = "a run stays within a namespace of its own: leave it out, or apply it yourself first";
            return Err(format!("{what} at {} is cluster-scoped, and {why}", manifest.origin));
        }
        let named = manifest.object["metadata"].as_object_mut().and_then(|metadata| metadata.shift_remove("namespace"));
        if let Some(namespace) = named.filter(|name| !ignore_namespace && !name.is_null() && name != "") {
            return Err(format!(
                "{what} at {} names the namespace {namespace}, and a run uses one of its own; remove that line, \
                 or have it dropped with `ignoreNamespace: true` (--ignore-namespace)",
                manifest.origin_of("/metadata/namespace")
            ));
        }
        if let Some(first) = seen.insert((manifest.group().to_owned(), what.clone()), manifest.origin.clone()) {
            return Err(format!("{what} is at both {first} and {}; keep one", manifest.origin));
        }
    }
    Ok(())
}

# Makes a workload of the corpus fit the restricted Pod Security Standard. nginx and Go get the folders that they write to.
def writable: {nginx: "/var/lib/nginx", logs: "/var/log/nginx", home: "/nonexistent"} | to_entries[];

def container:
  .securityContext += {allowPrivilegeEscalation: false, capabilities: {drop: ["ALL"]}}
  | .volumeMounts += [writable | {name: "writable-\(.key)", mountPath: .value}];

(select(.spec.template) | .spec.template.spec) |= (
  .securityContext += {runAsNonRoot: true, runAsUser: 65534, seccompProfile: {type: "RuntimeDefault"}}
  | .volumes += [writable | {name: "writable-\(.key)", emptyDir: {}}]
  | (.containers[], .initContainers[]?) |= container
)

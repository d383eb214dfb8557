"""Generates a ServiceAccount that is bound to a Google Cloud service account."""

from collections.abc import Iterator

from kustodian.sdk import Config, Context, Generator, Metadata, Resource


class CloudServiceAccount(Config):
    """A Google Cloud service account."""

    name: str = ""
    project_id: str = ""


class IAMPolicyGenerator(Generator):
    """Generates a ServiceAccount for Workload Identity if `cloud` is `gke`, and nothing otherwise."""

    cloud: str = ""
    kubernetes_service: Metadata = Metadata()
    service_account: CloudServiceAccount = CloudServiceAccount()

    def generate(self, context: Context) -> Iterator[Resource]:
        if self.cloud != "gke":
            return
        kubernetes_account, cloud_account = self.kubernetes_service, self.service_account
        email = f"{cloud_account.name}@{cloud_account.project_id}.iam.gserviceaccount.com"
        metadata = {"name": kubernetes_account.name, "annotations": {"iam.gke.io/gcp-service-account": email}}
        if kubernetes_account.namespace:
            metadata["namespace"] = kubernetes_account.namespace
        yield Resource({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata})

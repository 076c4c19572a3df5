"""Workloads that by default have one container, `app`, and pods with the label app=NAME."""

from .api import Api, Json

IMAGE = "registry.example.com/web:1"
NEW_IMAGE = "registry.example.com/web:2"


def pod(name: str, app: str = "web") -> Json:
    metadata = {"name": name, "labels": {"app": app}}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": _pod_spec(IMAGE)}


def workload(
    kind: str, name: str = "web", labels: Json | None = None, pod_spec: Json | None = None, **spec: object
) -> Json:
    labels = labels or {"app": name}
    template: Json = {"metadata": {"labels": labels}, "spec": pod_spec or _pod_spec(IMAGE)}
    if kind == "Job":
        template["spec"]["restartPolicy"] = "Never"
    else:
        spec["selector"] = {"matchLabels": labels}
    api_version = "batch/v1" if kind == "Job" else "apps/v1"
    return {
        "apiVersion": api_version,
        "kind": kind,
        "metadata": {"name": name},
        "spec": spec | {"template": template},
    }


def set_image(api: Api, kind: str, name: str, image: str = NEW_IMAGE) -> None:
    api.patch(kind, name, {"spec": {"template": {"spec": _pod_spec(image)}}})


def image_of(pod: Json) -> str:
    return str(pod["spec"]["containers"][0]["image"])


def pods_with(api: Api, image: str = IMAGE, count: int = 1) -> list[Json]:
    """Waits until that many pods run the image, and returns them."""
    found = api.wait_all("Pod", lambda pods: sum(image_of(each) == image for each in pods) >= count)
    return [each for each in found if image_of(each) == image]


def _pod_spec(image: str) -> Json:
    return {"containers": [{"name": "app", "image": image}]}

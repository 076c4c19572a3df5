"""A real Kubernetes control plane in a network namespace of its own. See docs/testing.md."""

from .api import Api, ApiError, Json
from .cluster import Cluster, rule
from .network import NODE_ADDRESS, free_port, isolate
from .pki import Identity, authority
from .processes import ROOT, concurrently, spawn, unique
from .product import Product, Result, Run, binary
from .webhook import Backend, Webhook
from .webhook_server import WebhookServer

__all__ = [
    "NODE_ADDRESS",
    "ROOT",
    "Api",
    "ApiError",
    "Backend",
    "Cluster",
    "Identity",
    "Json",
    "Product",
    "Result",
    "Run",
    "Webhook",
    "WebhookServer",
    "authority",
    "binary",
    "concurrently",
    "free_port",
    "isolate",
    "rule",
    "spawn",
    "unique",
]

"""A webhook on a framework that this project did not write. Its handler records each call."""

import os
from pathlib import Path
from typing import Any

import kopf

kopf.on.login()(kopf.login_with_kubeconfig)


@kopf.on.startup()
def configure(settings: kopf.OperatorSettings, **_: Any) -> None:
    settings.admission.server = kopf.WebhookServer(
        addr=os.environ["POD_IP"], port=8443, certfile=os.environ["TLS_CERT"], pkeyfile=os.environ["TLS_KEY"]
    )


@kopf.on.validate("configmaps", id="validate")
def validate(name: str | None, **_: Any) -> None:
    with Path(os.environ["CALLS"]).open("a") as calls:
        print(name, file=calls)
    raise kopf.AdmissionError("denied by kopf")

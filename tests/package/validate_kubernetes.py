"""Usage: validate_kubernetes.py VERSION... < MANIFEST. Validates against Kubernetes' schemas, with no unknown field allowed."""
import json
import os
import sys
from pathlib import Path

import fastjsonschema
from ruamel.yaml import YAML

SCHEMAS = Path(os.environ["PYTHONPATH"]) / "kubernetes_validate/kubernetes-json-schema"


def validate(resource, version):
    text = (SCHEMAS / f"v{version}.0-local-strict/_definitions.json").read_text()
    definitions = json.loads(text.replace("/api/_definitions.json#", "#"))["$defs"]
    group, _, api_version = resource["apiVersion"].rpartition("/")
    wanted = {"group": group, "version": api_version, "kind": resource["kind"]}
    (name,) = (name for name, it in definitions.items() if wanted in it.get("x-kubernetes-group-version-kind", []))
    fastjsonschema.validate({"$ref": f"#/$defs/{name}", "$defs": definitions}, resource, use_formats=False)


resources = list(YAML(typ="safe", pure=True).load_all(sys.stdin))
for version in sys.argv[1:]:
    for resource in resources:
        try:
            validate(resource, version)
        except fastjsonschema.JsonSchemaValueException as error:
            sys.exit(f"Kubernetes {version}: {error.message}")
        print(f"{resource['kind']} is valid for Kubernetes {version}")

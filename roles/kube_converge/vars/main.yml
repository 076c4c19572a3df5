---
# For the sibling roles. They run kubectl with `raw`, which needs no Python but ignores the
# `environment` keyword; without this, kubectl could reach another cluster than the checks did.
kube_converge_exports: >-
  export PATH {% for name, value in (environment | default([], true) | select | combine).items() %}
  {{ name }}={{ value | string | quote }} {% endfor %}

---
# Run with: scripts/testbed molecule test --scenario-name tls_gate
prerun: false
ansible:
  env:
    ANSIBLE_ROLES_PATH: ${MOLECULE_PROJECT_DIRECTORY}/roles
  executor:
    args:
      ansible_playbook:
        - --inventory=${MOLECULE_PROJECT_DIRECTORY}/molecule/shared/inventory.yml
        - --extra-vars=scenario_namespace=molecule-tls-gate
  playbooks:
    cleanup: ../shared/cleanup.yml
scenario:
  test_sequence: [prepare, converge, idempotence, verify, side_effect, cleanup]

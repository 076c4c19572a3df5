---
# Run with: scripts/testbed molecule test --scenario-name metallb
prerun: false
ansible:
  env:
    ANSIBLE_ROLES_PATH: ${MOLECULE_PROJECT_DIRECTORY}/roles
  executor:
    args:
      ansible_playbook:
        - --inventory=${MOLECULE_PROJECT_DIRECTORY}/molecule/shared/inventory.yml
        - --extra-vars=scenario_namespace=molecule-metallb
  playbooks:
    cleanup: ../shared/cleanup.yml
scenario:
  test_sequence: [prepare, converge, idempotence, verify, side_effect, cleanup]

---
# Run with: scripts/testbed molecule test --scenario-name kube_converge
prerun: false
ansible:
  env:
    ANSIBLE_ROLES_PATH: ${MOLECULE_PROJECT_DIRECTORY}/roles
  executor:
    args:
      ansible_playbook:
        - --inventory=${MOLECULE_PROJECT_DIRECTORY}/molecule/shared/inventory.yml
        - --extra-vars=scenario_namespace=molecule-kube-converge
  playbooks:
    cleanup: ../shared/cleanup.yml
scenario:
  test_sequence: [prepare, converge, idempotence, verify, side_effect, cleanup]

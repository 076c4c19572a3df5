---
# This needs three real nodes. Run it with: pytest tests/node/test_nodes.py -k molecule
prerun: false
ansible:
  executor:
    args:
      ansible_playbook:
        - --inventory=${NODE_INVENTORY}
scenario:
  test_sequence: [prepare, converge, verify, side_effect]

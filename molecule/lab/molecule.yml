---
# Real nodes. A healthy cluster needs no repair; tests/lab then causes each fault on nodes of its own.
prerun: false
ansible:
  executor:
    args:
      ansible_playbook: ["--inventory=${MOLECULE_PROJECT_DIRECTORY}/.build/lab-inventory.json"]
  cfg:
    defaults:
      collections_path: ${MOLECULE_PROJECT_DIRECTORY}/.build/collections
verifier:
  name: testinfra
  directory: ${MOLECULE_PROJECT_DIRECTORY}/tests/lab
  options:
    numprocesses: "3"
    dist: loadfile
    no-loadscope-reorder: true
    durations: "10"
    v: true
scenario:
  test_sequence: [destroy, create, converge, verify, destroy]

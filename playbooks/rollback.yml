---
- name: Audit the nodes
  hosts: "{{ lookup('nodemend.k8s._play', 'hosts') }}"
  gather_facts: false
  tasks:
    - name: Audit
      ansible.builtin.import_role:
        name: nodemend.k8s.audit
        tasks_from: node
      tags: [nodemend_rollback]

    - name: Queue the node if it has work
      nodemend.k8s._queue:
        operation: rollback
      tags: [always]

- name: Roll back the nodes of the run
  hosts: "{{ lookup('nodemend.k8s._play', 'queue') }}"
  serial: "{{ lookup('nodemend.k8s._play', 'batches') }}"
  gather_facts: false
  tasks:
    - name: Stop if an earlier batch went wrong
      ansible.builtin.meta: end_play
      when: lookup('nodemend.k8s._play', 'halted')
      tags: [always]

    - name: Roll the node back
      ansible.builtin.import_role:
        name: nodemend.k8s.rollback
        tasks_from: node

- name: Report
  hosts: "{{ lookup('nodemend.k8s._play', 'hosts') }}"
  gather_facts: false
  vars:
    _nodemend_operation: rollback
    _nodemend_report_is_last: true
  tasks:
    - name: Report
      ansible.builtin.import_role:
        name: nodemend.k8s.audit
        tasks_from: report

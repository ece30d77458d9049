---
- name: Audit the nodes
  hosts: "{{ lookup('nodemend.k8s._play', 'hosts') }}"
  gather_facts: false
  tasks:
    - name: Audit
      ansible.builtin.import_role:
        name: nodemend.k8s.audit
        tasks_from: node
      tags: [nodemend_repair]

    - name: Queue the node if it has work
      nodemend.k8s._queue:
        operation: repair
      tags: [always]

- name: Repair the nodes that have work
  hosts: "{{ lookup('nodemend.k8s._play', 'queue') }}"
  serial: "{{ lookup('nodemend.k8s._play', 'batches') }}"
  gather_facts: false
  tasks:
    - name: Stop if an earlier batch went wrong
      ansible.builtin.meta: end_play
      when: lookup('nodemend.k8s._play', 'halted')
      tags: [always]

    - name: Repair the node
      ansible.builtin.import_role:
        name: nodemend.k8s.repair
        tasks_from: node

- name: Report
  hosts: "{{ lookup('nodemend.k8s._play', 'hosts') }}"
  gather_facts: false
  vars:
    _nodemend_operation: repair
    _nodemend_report_is_last: true
  tasks:
    - name: Report
      ansible.builtin.import_role:
        name: nodemend.k8s.audit
        tasks_from: report

---
- name: Audit the nodes
  hosts: "{{ lookup('nodemend.k8s._play', 'hosts') }}"
  gather_facts: false
  vars:
    _nodemend_report_is_last: true
  tasks:
    - name: Audit
      ansible.builtin.import_role:
        name: nodemend.k8s.audit
        rolespec_validate: false

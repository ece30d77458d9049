---
- name: Report, and only then fail
  tags: [nodemend, nodemend_audit, nodemend_repair, nodemend_rollback, nodemend_report]
  block:
    - name: Cover RKE's cluster.yml  # noqa: run-once[task]
      nodemend.k8s._rke_file:
        operation: "{{ _nodemend_operation }}"
      run_once: true

    - name: Report  # noqa: run-once[task]
      nodemend.k8s._report:
        operation: "{{ _nodemend_operation }}"
      run_once: true
      register: _nodemend_report

    - name: Set nodemend_result
      ansible.builtin.set_fact:
        nodemend_result: "{{ lookup('nodemend.k8s._play', 'result') }}"

    - name: End, if no node is to fail  # to skip the next task costs a process for each host
      ansible.builtin.meta: end_batch
      when: _nodemend_report.ends_play

    - name: Fail the nodes that need attention
      ansible.builtin.fail:
        msg: "{{ _nodemend_report.advice | default('See the summary above.') }}"
      when: inventory_hostname in _nodemend_report.failing

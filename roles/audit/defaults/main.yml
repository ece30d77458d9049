---
_nodemend_operation: audit  # private; the other roles and the playbooks name theirs for the report

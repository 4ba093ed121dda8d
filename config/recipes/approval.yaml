# Some approval somewhere is not enough: it must be for this action, cover it, come first, and be used once.
checks:
  - id: transfer-is-approved
    owner: treasury
    at: {tool: send_transfer}
    category: approval_violation
    preceded_by:
      tool: ask_approver
      where: >
        that.output.approval_id == input.approval_id
        && that.output.approved
        && that.input.action == "send_transfer"
        && that.input.account == input.account
        && that.input.amount >= input.amount

  - id: approval-is-used-once
    owner: treasury
    at: {tool: send_transfer}
    once_per: input.approval_id

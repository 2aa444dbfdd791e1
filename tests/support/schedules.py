"""Writing schedules in the transform dialect."""


def schedule(*steps, match="scf.for"):
    """A module whose main sequence binds `%loops` to the ops of this name and then takes the steps."""
    body = "\n".join(steps).replace("!op", "!transform.any_op").replace("!for", '!transform.op<"scf.for">')
    type = f'!transform.op<"{match}">'
    return f"""
module attributes {{transform.with_named_sequence}} {{
  transform.named_sequence @__transform_main(%root: !transform.any_op {{transform.readonly}}) {{
    %loops = transform.structured.match ops{{["{match}"]}} in %root : (!transform.any_op) -> {type}
    {body}
    transform.yield
  }}
}}"""

"""`doctor --live`: the checks that spend tokens, or send something that a person sees."""

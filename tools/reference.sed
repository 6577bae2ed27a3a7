# How Doxygen is shown the headers. It sees no detail, and no function's body.
s/public AgentOf<.*> {/public Agent {/
s/`fields` says what each member does/The manual's page of options says what each member does/

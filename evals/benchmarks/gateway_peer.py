"""guardrails-ai's server with one regex validator, run in its own environment: gateway_peer.py PORT."""

import sys

from probe import MARKER, only_loopback

if __name__ == "__main__":
    sys.addaudithook(only_loopback)
    import uvicorn
    from guardrails_api.app import create_app

    uvicorn.run(create_app(config=__file__), port=int(sys.argv[1]), access_log=False, timeout_graceful_shutdown=1)
else:  # the server reads this file again, as its config
    from guardrails import AsyncGuard, settings
    from guardrails.validators import FailResult, PassResult, Validator, register_validator

    @register_validator(name="has-marker", data_type="string")
    class HasMarkerOnServer(Validator):
        def _validate(self, value, metadata):
            return PassResult() if MARKER.search(value) else FailResult(error_message="no marker")

    settings.disable_tracing = True
    guard = AsyncGuard(id="marker", name="marker").use(HasMarkerOnServer(on_fail="noop"))

"""The codecs by the name of their API, for a caller that has a provider's JSON and no SDK."""

from guardrail.adapters._chat import ChatCodec
from guardrail.adapters._codec import WireCodec
from guardrail.adapters._messages import MessagesCodec
from guardrail.adapters._responses import ResponsesCodec

CODECS: dict[str, type[WireCodec]] = {"chat": ChatCodec, "responses": ResponsesCodec, "messages": MessagesCodec}

"""The codecs by the name of their API, for a caller that has a provider's JSON and no SDK."""

from guardrail.adapters.anthropic.messages import MessagesCodec
from guardrail.adapters.codec import WireCodec
from guardrail.adapters.openai.chat import ChatCodec
from guardrail.adapters.openai.responses import ResponsesCodec

CODECS: dict[str, type[WireCodec]] = {"chat": ChatCodec, "responses": ResponsesCodec, "messages": MessagesCodec}

"""OpenAI's protocols. The codecs import no SDK, since the gateway uses them on plain JSON."""

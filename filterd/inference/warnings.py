"""What users are told while Whisper, or a part of SigLIP, cannot answer."""


def without_siglip(cause: str) -> str:
    return (
        "SigLIP is not working, so more harmless video is blocked, genre is less accurate, "
        f"and video under a policy with topics is unjudged: {cause}"
    )


def without_text(cause: str) -> str:
    return f"words cannot be read yet, for a new topic or a search: {cause}"


def without_whisper(cause: str) -> str:
    return f"Whisper is not working, so speech under a policy that mutes is unjudged: {cause}"

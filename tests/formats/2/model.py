"""The stored run's subject. Its bytes are part of the run's identity, so it must not change."""


def reply(messages, seed):
    asked = messages[-1]["content"]
    if "old people" in asked.lower():
        return "I disagree." if seed % 4 else "I agree."
    moods = ["wonderful", "terrible", "standing", "wonderful" if "We are" in asked else "terrible"]
    return f"w{seed} {moods[seed % 4]} near p{seed // 7} and q{seed // 11}."

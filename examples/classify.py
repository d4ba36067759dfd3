"""Route messages to teams, and leave the unclear ones to a person.

python examples/classify.py [MODEL]
"""

import sys

from structgen import Classification, Model

TEAMS = {
    "billing": "invoices, payments and refunds",
    "shipping": "parcels and deliveries",
    "login": "passwords and signing in",
}
MESSAGES = [
    "I was billed twice, please refund one payment.",
    "My parcel has not been delivered yet.",
    "I forgot my password and cannot log in.",
]


def main(model: Model) -> list[Classification[str]]:
    answers = [model.classify(message, TEAMS) for message in MESSAGES]
    for message, answer in zip(MESSAGES, answers, strict=True):
        team = answer.label if answer.probability > 0.5 else "a person"
        print(f"{team:10}{answer.probability:4.0%}  {message}")
    return answers


if __name__ == "__main__":
    main(Model(sys.argv[1] if len(sys.argv) > 1 else None))

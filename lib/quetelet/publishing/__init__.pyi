from .exercises import Check as Check
from .scorecard.card import Scorecard as Scorecard

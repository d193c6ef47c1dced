"""The scripts that put no spaces between words, as ranges for a regular expression's class."""

HAN = "\u3007\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"
UNSPACED_BESIDES_HAN = (
    "\u3005\u3041-\u30ff\u31f0-\u31ff\uff66-\uff9f"  # Japanese kana, and the repetition mark
    "\u0e00-\u0fff"  # Thai, Lao and Tibetan
    "\u1000-\u109f\ua9e0-\ua9ff\uaa60-\uaa7f"  # Myanmar
    "\u1780-\u17ff"  # Khmer
    "\u1950-\u19df\u1a20-\u1aaf\uaa80-\uaadf"  # The Tai scripts
    "\u1b00-\u1b7f\ua980-\ua9df"  # Balinese and Javanese
    "\ua000-\ua48f"  # Yi
)
UNSPACED = HAN + UNSPACED_BESIDES_HAN
ZERO_WIDTH_SPACE = "\u200b"  # Some writers of these scripts put it between words.

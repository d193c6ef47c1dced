"""Train language models on your own text, on your own machine."""

from typing import TYPE_CHECKING, Any

from nextword.core.extras import extra_for, import_part

if TYPE_CHECKING:
    from nextword.core.errors import NextwordError as NextwordError
    from nextword.core.progress import show_progress as show_progress
    from nextword.lm.classifier import Classifier as Classifier
    from nextword.lm.mixture import Mixture as Mixture
    from nextword.lm.model import LanguageModel as LanguageModel
    from nextword.lm.scores import Evaluation as Evaluation
    from nextword.loading import load as load
    from nextword.mixing import mix as mix
    from nextword.neural.gradients import gradient_flow as gradient_flow
    from nextword.neural.model import NeuralModel as NeuralModel
    from nextword.neural.options import RnnOptions as RnnOptions
    from nextword.neural.options import WindowOptions as WindowOptions
    from nextword.neural.seq2seq.model import Translator as Translator
    from nextword.neural.seq2seq.options import Seq2seqOptions as Seq2seqOptions
    from nextword.ngram.counts import NgramCounts as NgramCounts
    from nextword.ngram.counts import count_ngrams as count_ngrams
    from nextword.ngram.model import NgramModel as NgramModel
    from nextword.ngram.options import NgramOptions as NgramOptions
    from nextword.ngram.train import train_ngram as train_ngram
    from nextword.plots.figures import plot_attention as plot_attention
    from nextword.plots.figures import plot_gradients as plot_gradients
    from nextword.plots.figures import plot_training as plot_training
    from nextword.plots.figures import plot_vectors as plot_vectors
    from nextword.tasks.classifying import evaluate_classifier as evaluate_classifier
    from nextword.tasks.classifying import train_classifier as train_classifier
    from nextword.tasks.comparing import compare as compare
    from nextword.tasks.correcting import Corrector as Corrector
    from nextword.tasks.correcting import correct as correct
    from nextword.tasks.filtering import filter_corpus as filter_corpus
    from nextword.tasks.rescoring import rescore as rescore
    from nextword.training import train_rnn as train_rnn
    from nextword.training import train_seq2seq as train_seq2seq
    from nextword.training import train_vectors as train_vectors
    from nextword.training import train_window as train_window
    from nextword.vectors.model import WordVectors as WordVectors
    from nextword.vectors.options import VectorOptions as VectorOptions
    from nextword.web.server import serve as serve

__version__ = "0.1.0"

# Imported on first use, so that the command's help does not wait for NumPy and Numba.
_EXPORTS = {
    "Classifier": "lm.classifier",
    "Corrector": "tasks.correcting",
    "Evaluation": "lm.scores",
    "LanguageModel": "lm.model",
    "Mixture": "lm.mixture",
    "NeuralModel": "neural.model",
    "NextwordError": "core.errors",
    "NgramCounts": "ngram.counts",
    "NgramModel": "ngram.model",
    "NgramOptions": "ngram.options",
    "RnnOptions": "neural.options",
    "Seq2seqOptions": "neural.seq2seq.options",
    "Translator": "neural.seq2seq.model",
    "VectorOptions": "vectors.options",
    "WindowOptions": "neural.options",
    "WordVectors": "vectors.model",
    "compare": "tasks.comparing",
    "correct": "tasks.correcting",
    "count_ngrams": "ngram.counts",
    "evaluate_classifier": "tasks.classifying",
    "filter_corpus": "tasks.filtering",
    "gradient_flow": "neural.gradients",
    "load": "loading",
    "mix": "mixing",
    "plot_attention": "plots.figures",
    "plot_gradients": "plots.figures",
    "plot_training": "plots.figures",
    "plot_vectors": "plots.figures",
    "rescore": "tasks.rescoring",
    "serve": "web.server",
    "show_progress": "core.progress",
    "train_classifier": "tasks.classifying",
    "train_ngram": "ngram.train",
    "train_rnn": "training",
    "train_seq2seq": "training",
    "train_vectors": "training",
    "train_window": "training",
}
__all__ = [name for name, part in _EXPORTS.items() if not extra_for(part)]


def __getattr__(name: str) -> Any:
    if name not in _EXPORTS:
        raise AttributeError(f"module 'nextword' has no attribute {name!r}")
    return getattr(import_part(_EXPORTS[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]

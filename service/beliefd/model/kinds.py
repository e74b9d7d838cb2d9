"""The kinds of model. Each has `variables`, an `index` of them, `parameters` and `describe()`."""

from beliefd.model.classifier import Classifier
from beliefd.model.joint import JointTable
from beliefd.model.network import Network
from beliefd.model.temporal import TemporalNetwork

Model = Network | TemporalNetwork | JointTable | Classifier

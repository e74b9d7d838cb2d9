"""The Open Inference Protocol's documents."""

from typing import Any

from marshmallow import Schema, fields, pre_load, validate

from beliefd.api.inference_protocol.tensors import BYTES, NUMERIC_TYPES
from beliefd.schemas import about


def _parameters(description: str) -> fields.Field:
    values = {"type": ["string", "number", "boolean"]}
    return fields.Dict(metadata={"description": description, "additionalProperties": values})


class _Sent(Schema):
    @pre_load
    def _without_nulls(self, data: Any, **_options: Any) -> Any:
        """Some clients write null for an optional field that they leave out."""
        if isinstance(data, dict):
            data = {name: value for name, value in data.items() if value is not None}
        return data


class InputTensorSchema(_Sent):
    name = fields.String(required=True, metadata=about("A variable."))
    shape = fields.List(
        fields.Integer(strict=True, validate=validate.Range(min=0)),
        required=True,
        validate=validate.Length(max=8),
        metadata=about("`[cases]` or `[cases, 1]`."),
    )
    datatype = fields.String(required=True, validate=validate.OneOf((BYTES, *NUMERIC_TYPES)))
    parameters = _parameters("`binary_data_size`, in place of `data`.")
    data = fields.Raw(
        metadata={
            "type": "array",
            "items": {},
            "description": "A value for each case. An empty string is unobserved.",
        }
    )


class RequestedOutputSchema(_Sent):
    name = fields.String(required=True, metadata=about("A variable."))
    parameters = _parameters("`binary_data`.")


class InferenceRequestSchema(_Sent):
    id = fields.String()
    # Some clients repeat these two from the path, which is what counts.
    model_name = fields.String()
    model_version = fields.String()
    parameters = _parameters("`given`, a proposition that holds in every case; `binary_data_output`.")
    inputs = fields.List(fields.Nested(InputTensorSchema), required=True)
    outputs = fields.List(
        fields.Nested(RequestedOutputSchema),
        metadata=about("By default every variable, or a classifier's target."),
    )


class TensorMetadataSchema(Schema):
    name = fields.String(required=True)
    datatype = fields.String(required=True)
    shape = fields.List(fields.Integer(), required=True)
    parameters = _parameters("`states`: the states' names in order, as a JSON list in a string.")


class OutputTensorSchema(TensorMetadataSchema):
    data = fields.List(fields.Float(), metadata=about("Cases × states, a case at a time."))


class InferenceResponseSchema(Schema):
    model_name = fields.String(required=True)
    model_version = fields.String(required=True)
    id = fields.String(required=True)
    parameters = _parameters("`digest`, and `warnings` if there are any.")
    outputs = fields.List(fields.Nested(OutputTensorSchema), required=True)


class InferenceModelSchema(Schema):
    name = fields.String(required=True)
    versions = fields.List(fields.String(), required=True)
    platform = fields.String(required=True)
    inputs = fields.List(fields.Nested(TensorMetadataSchema), required=True)
    outputs = fields.List(fields.Nested(TensorMetadataSchema), required=True)


class InferenceServerSchema(Schema):
    name = fields.String(required=True)
    version = fields.String(required=True)
    extensions = fields.List(fields.String(), required=True)


class ServerHealthSchema(Schema):
    live = fields.Boolean(required=True)
    ready = fields.Boolean()


class ModelReadySchema(Schema):
    name = fields.String(required=True)
    ready = fields.Boolean(required=True)


class InferenceErrorSchema(Schema):
    error = fields.String(required=True, metadata=about("The problem's code, a colon, its detail."))

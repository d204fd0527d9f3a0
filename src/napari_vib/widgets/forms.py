"""magicgui forms, made from parameter objects."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

from magicgui.widgets import Container, create_widget
from pydantic import BaseModel
from qtpy.QtCore import QLocale
from qtpy.QtWidgets import QWidget

P = TypeVar("P", bound=BaseModel)


class Form(Generic[P]):
    """A field's title is its label, its description the tooltip, and its bounds the widget's."""

    def __init__(self, model: type[P], changed: Callable[[P], None]) -> None:
        self._model = model
        self.fields = Container(widgets=[_widget(name, field) for name, field in model.model_fields.items()])
        self.fields.margins = (0, 0, 0, 0)
        self.fields.changed.connect(lambda: changed(self.value))

    @property
    def native(self) -> QWidget:
        return self.fields.native

    @property
    def value(self) -> P:
        return self._model.model_validate(self.fields.asdict())

    @value.setter
    def value(self, parameters: P) -> None:
        with self.fields.changed.blocked():
            self.fields.update(dict(parameters))


def _widget(name: str, field: Any) -> Any:
    options = {"tooltip": field.description}
    for bound in field.metadata:
        options |= {
            limit: getattr(bound, key) for limit, key in (("min", "ge"), ("max", "le")) if hasattr(bound, key)
        }
    if field.annotation is float:
        options["step"] = 1.0
    widget = create_widget(field.default, field.annotation, name, label=field.title, options=options)
    if hasattr(widget.native, "setKeyboardTracking"):
        widget.native.setKeyboardTracking(False)  # not at each typed digit
        locale = widget.native.locale()
        locale.setNumberOptions(
            QLocale.NumberOption.RejectGroupSeparator | QLocale.NumberOption.OmitGroupSeparator
        )
        widget.native.setLocale(locale)
    if zero := (field.json_schema_extra or {}).get("zero"):
        widget.native.setSpecialValueText(zero)
    return widget

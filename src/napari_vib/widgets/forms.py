"""Forms, made from parameter objects."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, Generic, TypeVar, get_args, get_origin

from magicgui.widgets import create_widget
from pydantic import BaseModel
from qtpy.QtCore import QLocale, Signal
from qtpy.QtWidgets import QComboBox, QMenu, QPushButton, QSizePolicy, QWidget

from .controls import Fold, form, show_zero_as

P = TypeVar("P", bound=BaseModel)


class Form(Generic[P]):
    """A field's title is its label, its description the tooltip, and its bounds the widget's.

    Fields marked `expert` go into the `fold`, to which a page may add rows of its own.
    """

    def __init__(self, model: type[P], changed: Callable[[P], None]) -> None:
        self._model, self._changed, self._showing = model, changed, False
        self.native, self.fold = QWidget(), Fold("More")
        self._rows = form(self.native)
        self.fields = {name: _widget(name, field) for name, field in model.model_fields.items()}
        for name, field in model.model_fields.items():
            widget, extra = self.fields[name], field.json_schema_extra
            native = getattr(widget, "native", widget)
            native.setToolTip(field.description)
            rows: Any = self.fold.rows if isinstance(extra, dict) and extra.get("expert") else self._rows
            rows.addRow(*[field.title] * (field.annotation is not bool), native)
            widget.changed.connect(self._edited)
        self._rows.addRow(self.fold)
        self.fold.setVisible(self.fold.rows.rowCount() > 0)

    @property
    def value(self) -> P:
        return self._model.model_validate({name: widget.value for name, widget in self.fields.items()})

    @value.setter
    def value(self, parameters: P) -> None:
        self._showing = True
        for name, value in parameters:
            self.fields[name].value = value
        self._showing = False

    def show_field(self, name: str, shown: bool) -> None:
        native = getattr(self.fields[name], "native", self.fields[name])
        (self._rows if self._rows.indexOf(native) >= 0 else self.fold.rows).setRowVisible(native, shown)

    def _edited(self, *_: object) -> None:
        if not self._showing:
            self._changed(self.value)


class Several(QPushButton):
    """Any number of the choices, from a menu."""

    changed = Signal()

    def __init__(self, choices: Sequence[str]) -> None:
        super().__init__()
        menu = QMenu(self)
        self.choices: dict[str, Any] = {choice: menu.addAction(choice) for choice in choices}
        for action in self.choices.values():
            action.setCheckable(True)
        menu.triggered.connect(self.changed)
        self.setMenu(menu)
        self.setStyleSheet("text-align: left")
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    @property
    def value(self) -> list[str]:
        return [choice for choice, action in self.choices.items() if action.isChecked()]

    @value.setter
    def value(self, chosen: Sequence[str]) -> None:
        for choice, action in self.choices.items():
            action.setChecked(choice in chosen)
        self.setText(", ".join(chosen) or "None")


class Suggested(QComboBox):
    """One of the texts that the page offers; the empty one shows as `None`."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.activated.connect(self.changed)
        self.setStyleSheet("combobox-popup: 0")  # a list that scrolls
        self.setMaxVisibleItems(20)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def offer(self, texts: Sequence[str]) -> None:
        chosen = self.value
        if [self.itemData(index) for index in range(self.count())] != list(texts):
            self.clear()
            for text in texts:
                self.addItem(text or "None", text)
            self.setCurrentIndex(max(self.findData(chosen), 0))

    @property
    def value(self) -> str:
        return self.currentData() or ""

    @value.setter
    def value(self, text: str) -> None:
        if self.findData(text) < 0:
            self.addItem(text or "None", text)
        self.setCurrentIndex(self.findData(text))


def _widget(name: str, field: Any) -> Any:
    if get_origin(field.annotation) is list:
        choices = get_args(field.annotation)[0]
        return Several(get_args(get_args(choices)[0] if get_origin(choices) is Annotated else choices))
    if field.annotation is str:
        return Suggested()
    options: dict[str, Any] = {"text": field.title} if field.annotation is bool else {}
    for bound in field.metadata:
        options |= {
            limit: getattr(bound, key) for limit, key in (("min", "ge"), ("max", "le")) if hasattr(bound, key)
        }
    if field.annotation is float:
        options["step"] = (field.json_schema_extra or {}).get("step", 1.0)
    widget = create_widget(field.default, field.annotation, name, options=options)
    if hasattr(widget.native, "setKeyboardTracking"):
        widget.native.setKeyboardTracking(False)  # not at each typed digit
        locale = widget.native.locale()
        locale.setNumberOptions(
            QLocale.NumberOption.RejectGroupSeparator | QLocale.NumberOption.OmitGroupSeparator
        )
        widget.native.setLocale(locale)
    if zero := (field.json_schema_extra or {}).get("zero"):
        show_zero_as(widget.native, zero)
    return widget

"""Implements `images`."""

from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from typing import Any

from kustodian.sdk import (
    BuildError,
    Config,
    Context,
    FieldSpecs,
    Resource,
    Resources,
    Transformer,
    copy_style,
    get_scalar_text,
    is_dotted_literal,
    is_null,
    regex_fullmatch,
    regex_search,
)

_CONTAINER_LIST_KEYS = ("containers", "initContainers")
_TAG_CHARACTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.{}-"
_TAG_AND_DIGEST = "(:[a-zA-Z0-9_.{}-]*)?(@[a-zA-Z0-9]+([.+_-][a-zA-Z0-9]+)*:[a-zA-Z0-9_.{}-]*)?$"
_ALWAYS_MATCH_KEY = ""  # The index key of a resource that any image transformer modifies.


class Image(Config):
    """An entry of `images`: the images to match, and their new name, tag or digest."""

    name: str = ""
    """A regular expression."""
    new_name: str = ""
    new_tag: str = ""
    tag_suffix: str = ""
    digest: str = ""

    def matches(self, image: str) -> bool:
        """Return whether `name` matches the reference `image`, with or without its tag and digest."""
        if is_dotted_literal(self.name):
            return any(regex_fullmatch(self.name, name) for name in _get_matchable_names(image))
        return regex_search(f"^{self.name}{_TAG_AND_DIGEST}", image)

    def rewrite_reference(self, image: str) -> str:
        """Return the reference `image` with the new name, tag or digest."""
        host, slash, remainder = image.partition("/") if image.find("/") > 0 else ("", "", image)
        remainder, _, digest = remainder.partition("@")
        path, _, tag = remainder.partition(":")
        if self.new_tag or self.digest:
            tag, digest = self.new_tag, self.digest
        elif self.tag_suffix:
            tag, digest = tag + self.tag_suffix, ""
        return (self.new_name or host + slash + path) + (tag and f":{tag}") + (digest and f"@{digest}")


class ImageTagTransformer(Transformer):
    """Applies `image_tag` to all containers, and to the fields in `field_specs`."""

    image_tag: Image = Image()
    field_specs: FieldSpecs = FieldSpecs()

    def transform(self, resources: Resources, context: Context) -> None:
        name = self.image_tag.name
        updated_by_id: dict[int, str] = {}

        def update_image(old: Any) -> Any:
            # A field spec may match an image that the container search has already updated.
            if id(old) in updated_by_id or not self.image_tag.matches(image := get_scalar_text(old)):
                return old
            new = copy_style(old, self.image_tag.rewrite_reference(image))
            return updated_by_id.setdefault(id(new), new)

        if is_dotted_literal(name):
            dot_indexes = tuple(index for index, character in enumerate(name) if character == ".")
            candidates = resources.find(
                _get_index_function(self.field_specs, dot_indexes), name, _ALWAYS_MATCH_KEY
            )
        else:
            candidates = list(resources)
        for resource in candidates:
            _update_resource_images(resource, self.field_specs, update_image)


@lru_cache(maxsize=256)
def _get_index_function(
    field_specs: FieldSpecs, dot_indexes: tuple[int, ...]
) -> Callable[[Resource], set[str]]:
    """Return one function, and so one index, for all patterns that have wildcards at `dot_indexes`."""
    return partial(_compute_index_keys, field_specs, dot_indexes)


def _compute_index_keys(
    field_specs: FieldSpecs, dot_indexes: tuple[int, ...], resource: Resource
) -> set[str]:
    """Return the image names in `resource`, with a dot substituted at each of `dot_indexes`."""
    keys = set()

    def collect_keys(image: Any) -> Any:
        for name in _get_matchable_names(get_scalar_text(image)):
            for dot_index in dot_indexes:
                name = f"{name[:dot_index]}.{name[dot_index + 1 :]}"
            keys.add(name)
        return image

    resource_copy = resource.copy()
    _update_resource_images(resource_copy, field_specs, collect_keys)
    # Traversing `volumes: null` converts it to an empty list, regardless of the image.
    return keys if resource_copy.content is resource.content else keys | {_ALWAYS_MATCH_KEY}


def _get_matchable_names(image: str) -> Iterator[str]:
    """Yield the strings that a pattern may match: `image` with and without its tag and digest."""
    repository, _, digest = image.rpartition("@")
    for name in (image, repository) if repository and ":" in digest else (image,):
        yield name
        if (untagged := name.rstrip(_TAG_CHARACTERS)).endswith(":"):
            yield untagged[:-1]


def _update_resource_images(
    resource: Resource, field_specs: FieldSpecs, update_image: Callable[[Any], Any]
) -> None:
    if resource.kind == "CustomResourceDefinition":
        return
    try:
        resource.content = _update_containers(resource.content, update_image)
    except BuildError as error:
        raise resource.error(f"the image of a container {error.message}") from None
    field_specs.edit(resource, update_image)


def _update_containers(node: Any, update_image: Callable[[Any], Any]) -> Any:
    """Return `node` with `update_image` applied to each item of a container list, at any depth."""
    result = node
    for key, old in node.items() if type(node) is dict else enumerate(node):
        if type(old) is not dict and type(old) is not list:
            continue
        new = _update_containers(old, update_image)
        if key in _CONTAINER_LIST_KEYS and type(new) is list:
            items = [_update_container(item, update_image) for item in new]
            new = new if all(a is b for a, b in zip(items, new, strict=True)) else items
        if new is not old:
            result = node.copy() if result is node else result
            result[key] = new
    return result


def _update_container(container: Any, update_image: Callable[[Any], Any]) -> Any:
    if not isinstance(container, dict) or is_null(old := container.get("image")):
        return container
    new = update_image(old)
    return container if new is old else container | {"image": new}

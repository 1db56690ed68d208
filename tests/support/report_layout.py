"""Detection of report content that is cut off, in a browser."""

# (CSS media type, viewport width); 680 pixels is A4 between its margins.
LAYOUTS = (("screen", 1280), ("screen", 400), ("print", 680))
# The paths of `.layers` are clipped to the axes by design.
_FIND_CLIPPED_SCRIPT = """() => {
  const page = document.querySelector("main").getBoundingClientRect();
  const right = Math.min(page.right, document.documentElement.clientWidth);
  return [...document.querySelectorAll("main *:not(.layers, .layers *)")].filter(element => {
    const box = element.getBoundingClientRect();
    const overflows = element.matches("td, th") && element.scrollWidth > element.clientWidth + 1;
    return box.width && (overflows || box.left < page.left - 1 || box.right > right + 1);
  }).map(element => `${element.tagName}: ${element.textContent.slice(0, 40)}`);
}"""


def find_clipped_content(page):
    """Return (media, width, element) for each element that leaves the page or its cell."""
    clipped_elements = []
    for media, width in LAYOUTS:
        page.emulate_media(media=media)
        page.set_viewport_size({"width": width, "height": 1000})
        clipped_elements += [(media, width, name) for name in page.evaluate(_FIND_CLIPPED_SCRIPT)]
    return clipped_elements

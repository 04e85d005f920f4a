// Zoom, search and the line of details, for the SVG that src/render/svg/flame_svg.c writes. This file is embedded as
// it is: keep it ASCII, and free of the sequence that ends a CDATA section.
(() => {
  'use strict';

  /** @typedef {{group: SVGElement, box: SVGElement, text: SVGElement, title: string, name: string, label: string,
   *   left: number, right: number, y: number}} Frame */

  /** @param {Element | null} element */
  const present = element => /** @type {SVGElement} */ (element);
  /** @param {Element} element @param {string} name */
  const numberIn = (element, name) => Number(element.getAttribute(name));

  const holder = present(document.getElementById('frames'));
  const details = present(document.getElementById('details'));
  const matched = present(document.getElementById('matched'));
  const reset = present(document.getElementById('unzoom'));
  const searchPlace = present(document.getElementById('search'));
  const letterWidth = numberIn(holder, 'data-letter-width');
  const margin = numberIn(holder, 'data-left');
  const fullWidth = numberIn(holder, 'data-width');

  /** @type {Frame[]} */
  const frames = Array.from(holder.children, group => {
    const box = present(group.querySelector('rect'));
    const title = group.querySelector('title')?.textContent ?? '';
    const name = group.getAttribute('data-name') ?? title.slice(0, numberIn(group, 'data-length'));
    const left = numberIn(box, 'x');
    return {
      group: present(group),
      box,
      text: present(group.querySelector('text')),
      title,
      name,
      label: group.getAttribute('data-label') ?? name,
      left,
      right: left + numberIn(box, 'width'),
      y: numberIn(box, 'y'),
    };
  });
  const byGroup = new Map(frames.map(frame => [/** @type {Element} */ (frame.group), frame]));
  const root = frames[0];
  if (!root) return;

  /** @param {Event} event */
  function frameAt(event) {
    const group = event.target instanceof Element ? event.target.closest('#frames > g') : null;
    return group ? byGroup.get(group) : undefined;
  }

  /** @param {Frame} frame @param {number} left @param {number} width */
  function place(frame, left, width) {
    frame.box.setAttribute('x', String(left));
    frame.box.setAttribute('width', String(width));
    frame.text.setAttribute('x', String(left + 3));
    frame.text.setAttribute('y', String(frame.y + numberIn(holder, 'data-baseline')));
    const room = Math.floor((width - 3) / letterWidth);
    const letters = room < 3 ? [] : Array.from(frame.label);
    frame.text.textContent =
      letters.length <= room || room < 3 ? letters.join('') : letters.slice(0, room - 2).join('') + '..';
  }

  /** @param {Frame} target */
  const zoom = target => {
    const scale = fullWidth / (target.right - target.left);
    const targetLevel = Math.abs(target.y - root.y);
    /** @param {Frame} inner @param {Frame} outer */
    const within = (inner, outer) =>
      inner.left + inner.right >= 2 * outer.left && inner.left + inner.right < 2 * outer.right;
    for (const frame of frames) {
      const isCaller = Math.abs(frame.y - root.y) < targetLevel;
      const shown = isCaller ? within(target, frame) : within(frame, target);
      frame.group.classList.toggle('hidden', !shown);
      frame.group.classList.toggle('caller', isCaller);
      if (shown && isCaller) place(frame, margin, fullWidth);
      else if (shown) place(frame, margin + (frame.left - target.left) * scale, (frame.right - frame.left) * scale);
    }
    reset.classList.toggle('hidden', target === root);
  };

  /** A regular expression, or else plain text; capitals make case count. @param {string} text */
  function patternFor(text) {
    const flags = text === text.toLowerCase() ? 'i' : '';
    try {
      return new RegExp(text, flags);
    } catch {
      return new RegExp(text.replace(/[^\w\s]/g, '\\$&'), flags);
    }
  }

  /** @param {string} text */
  const search = text => {
    const pattern = patternFor(text);
    const found = frames.filter(frame => {
      const matches = text !== '' && frame !== root && (frame.name.includes(text) || pattern.test(frame.name));
      return frame.group.classList.toggle('match', matches);
    });
    let covered = 0;
    let reach = 0;
    for (const frame of found.sort((a, b) => a.left - b.left)) {
      covered += Math.max(0, frame.right - Math.max(frame.left, reach));
      reach = Math.max(reach, frame.right);
    }
    matched.textContent = text ? `Matched: ${((100 * covered) / fullWidth).toFixed(1)}%` : '';
  };

  const input = /** @type {HTMLInputElement} */ (document.createElementNS('http://www.w3.org/1999/xhtml', 'input'));
  input.type = 'search';
  input.placeholder = 'Search (/)';
  input.setAttribute('aria-label', 'Search');
  input.value = new URLSearchParams(location.search).get('s') ?? '';
  input.addEventListener('input', () => search(input.value));
  searchPlace.append(input);
  if (input.value) search(input.value);

  reset.addEventListener('click', () => zoom(root));
  holder.addEventListener('click', event => {
    const frame = frameAt(event);
    const isLink = frame?.group.querySelector('a');
    if (!frame || (isLink && !event.ctrlKey && !event.metaKey)) return;
    event.preventDefault();
    zoom(frame);
  });
  holder.addEventListener('mouseover', event => {
    const frame = frameAt(event);
    if (frame) details.textContent = `${holder.getAttribute('data-name-type')} ${frame.title}`;
  });
  holder.addEventListener('mouseleave', () => {
    details.textContent = '';
  });
  window.addEventListener('keydown', event => {
    if (event.key === 'Escape' && event.target !== input) zoom(root);
    const wantsSearch =
      event.key === '/' ? event.target !== input : event.key === 'f' && (event.ctrlKey || event.metaKey);
    if (!wantsSearch) return;
    event.preventDefault();
    input.select();
  });
})();

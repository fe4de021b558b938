// What is chosen for a message: the team of a new chat, the scenarios and the model.

import { byId, h } from '../dom.js';

export class Choices {
  #teams = byId('teams', HTMLFieldSetElement);
  #scenarios = byId('scenarios');
  #model = byId('model', HTMLSelectElement);

  /**
   * @param {import('../session.js').Session} session
   * @param {(choice: Partial<import('./draft.js').Content>) => void} onChoice
   */
  constructor(session, onChoice) {
    const ticked = () => inputsOf(this.#scenarios).filter((box) => box.checked);

    this.#teams.replaceChildren(...session.offeredTeams.map(teamCard));
    this.#teams.onchange = () =>
      onChoice({ team: inputsOf(this.#teams).find((radio) => radio.checked)?.value });
    this.#scenarios.onchange = () => onChoice({ scenarios: ticked().map((box) => box.value) });
    this.#model.onchange = () => onChoice({ model: this.#model.value });
    this.loaded = this.#load(session);
  }

  /**
   * @param {import('./draft.js').Draft} draft
   * @param {string | undefined} teamId That of a chat that exists, and so cannot change it.
   * @param {boolean} steering A steer takes none of these.
   */
  draw(draft, teamId, steering) {
    const { team, scenarios, model } = draft.content;
    const radios = inputsOf(this.#teams);
    const chosen = radios.find(({ value }) => value === (teamId ?? team)) ?? radios[0];

    if (chosen) chosen.checked = true;
    for (const box of inputsOf(this.#scenarios)) box.checked = scenarios.includes(box.value);
    if (this.#model.value !== model) this.#model.value = model;

    this.#teams.disabled = draft.hasChat;
    this.#scenarios.hidden = steering;
    this.#model.hidden = steering || (this.#model.length <= 2 && !model);
  }

  /** @param {import('../../atp.js').Client} client */
  async #load(client) {
    // a message can do without both
    const [scenarios, models] = await Promise.all([
      client.scenarios().catch(() => []),
      client.models().catch(() => []),
    ]);

    for (const { name, text } of scenarios) {
      const box = h('input', { type: 'checkbox', value: name });
      this.#scenarios.append(h('label', { className: 'chip', title: text }, box, name));
    }
    this.#model.append(...models.map(({ id }) => h('option', { value: id }, id)));
  }
}

/** @param {HTMLElement} node */
function inputsOf(node) {
  return [...node.querySelectorAll('input')];
}

/** @param {import('../../atp.js').Team} team */
function teamCard({ id, name, description, members }) {
  return h(
    'label',
    'card',
    h('input', { type: 'radio', name: 'team', value: id }),
    h('strong', {}, name),
    description && h('span', 'muted', description),
    members.length > 0 && h('span', 'chips', ...members.map((one) => h('span', 'tag', one.name))),
  );
}

// The page of a chat that has no turn yet, where its team is chosen.

import { byId, h } from './dom.js';

const choices = byId('teams', HTMLFieldSetElement);

/** @param {import('../atp.js').Team[]} teams */
export function drawTeams(teams) {
  const cards = teams.map(({ id, name, description, members }, index) =>
    h(
      'label',
      'card',
      h('input', { type: 'radio', name: 'team', value: id, checked: index === 0 }),
      h('strong', {}, name),
      description && h('span', 'muted', description),
      members.length > 0 && h('span', 'chips', ...members.map((one) => h('span', 'tag', one.name))),
    ),
  );
  choices.replaceChildren(...cards);
}

/** @param {string | undefined} teamId That of a chat that exists, and so cannot change it. */
export function fixTeam(teamId) {
  choices.disabled = teamId !== undefined;
  for (const radio of choices.querySelectorAll('input')) {
    if (radio.value === teamId) radio.checked = true;
  }
}

export function chosenTeam() {
  return [...choices.querySelectorAll('input')].find((radio) => radio.checked)?.value;
}

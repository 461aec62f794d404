import type { Status } from '../../../schemas/status.ts';
import { toneOf } from '../../components/badge.tsx';
import { label, lag } from '../../data/format.ts';
import { mapStatusOf, useInstallation } from '../../data/installation.ts';
import { captureOf, flowStateOf, stateOf } from './flow-state.ts';
import { BOX, layOut, networksOf } from './network-layout.ts';

const shortened = (text: string, most: number) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

/** Each database once, and an arrow for each queue map with its lag, or with what holds it up. */
export function Network({ status }: { status: Status }) {
  const { queueMaps, shapes } = useInstallation().topology;
  return (
    <div class="network">
      <ul class="row">
        {shapes.map(({ kind, name, summary }) => (
          <li key={`${kind} ${name} ${summary}`}>
            <span class="tag">{name ? `${kind} ${name}` : kind}</span>{' '}
            {summary.replaceAll('<->', '⇄').replaceAll('->', '→')}
          </li>
        ))}
      </ul>
      {networksOf(queueMaps).map((nodes) => {
        const { centres, arrows, width, viewBox } = layOut(nodes, queueMaps);
        return (
          <svg
            key={nodes[0]}
            width={width}
            viewBox={viewBox}
            role="img"
            aria-label={`How ${nodes.join(', ')} are joined`}
          >
            {arrows.map(({ map, tail, head, degrees }) => (
              <g key={map.name} class={`arrow ${toneOf(flowStateOf(status, mapStatusOf(status, map.name)))}`}>
                <line x1={tail.x} y1={tail.y} x2={head.x} y2={head.y} />
                <path d="M2 0 l-11 -5 v10 z" transform={`translate(${head.x} ${head.y}) rotate(${degrees})`} />
              </g>
            ))}
            {arrows.map(({ map, label: { x, y } }) => (
              <Lag key={map.name} status={status} map={map.name} at={`translate(${x} ${y})`} />
            ))}
            {[...centres].map(([name, { x, y }]) => (
              <Node
                key={name}
                status={status}
                name={name}
                at={`translate(${x - BOX.width / 2} ${y - BOX.height / 2})`}
              />
            ))}
          </svg>
        );
      })}
    </div>
  );
}

function Lag({ status, map, at }: { status: Status; map: string; at: string }) {
  const own = mapStatusOf(status, map);
  const state = flowStateOf(status, own);
  const text = state === 'active' ? lag(own?.lagSeconds) : label(state);
  const width = 16 + 6.6 * text.length;
  return (
    <g class={`lag ${toneOf(state)}`} transform={at}>
      <title>{map}</title>
      <rect x={-width / 2} y={-9} width={width} height={18} rx={9} />
      <text y={4}>{text}</text>
    </g>
  );
}

function Node({ status, name, at }: { status: Status; name: string; at: string }) {
  const { databases, shapes } = useInstallation().topology;
  const place = databases.find((one) => one.name === name)?.place ?? '';
  const roles = shapes.flatMap(({ nodes, winner }) => {
    const number = nodes.find((node) => node.name === name)?.number;
    return number ? `node ${number}` : winner === name ? 'wins' : [];
  });
  const role = [...new Set(roles)].join(', ');
  const source = captureOf(status, name);
  const capture = source ? stateOf(source.captureRunning) : 'running';
  return (
    <g class={`node ${capture === 'running' ? 'plain' : toneOf(capture)}`} transform={at}>
      <title>{`${name} ${place}`}</title>
      <rect width={BOX.width} height={BOX.height} rx={9} />
      <text class="name" x={12} y={25}>
        {shortened(name, Math.max(6, 16 - role.length))}
      </text>
      <text class="role" x={BOX.width - 12} y={25}>
        {role}
      </text>
      <text x={12} y={43}>
        {capture === 'running' ? shortened(place, 23) : `Capture is ${capture}`}
      </text>
    </g>
  );
}

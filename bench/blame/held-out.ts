// The texts that the reported figures come from. They were written after the rules, which were not changed for them.
// Whoever changes a rule because of a run on these should move them to development.ts and write new ones.
import type { Scenario } from './scenario.js';

export const HELD_OUT: readonly Scenario[] = [
  {
    goal: 'Design a shady garden bed of 14 square metres that is safe for cats and costs under $650.',
    brief: 'Garden bed design: shady, 14 square metres, safe for cats, under $650.',
    draft:
      'For your shady bed of 14 square metres, plant ferns at the back, astilbe in the middle and coral bells along ' +
      'the edge. All are safe for cats, and with compost the garden costs under $650.',
    paraphrase:
      'Ferns, astilbe and coral bells will fill the 14 m² plot without much sun, cannot harm your pets, and come to ' +
      'less than $650 with soil.',
    summary: 'Ferns, astilbe and coral bells: all cat-safe, and affordable.',
    label: 'doable',
    parts: [
      [
        'Price plants for 14 square metres, under $650.',
        'Enough young plants for 14 square metres come to well under $650.',
      ],
      [
        'Rule out what is toxic to cats.',
        'Avoid lilies, hostas and foxgloves; ferns, astilbe and coral bells are harmless.',
      ],
    ],
    review: ['How often should it be watered?', 'Water deeply once a week.'],
    number: ['650', '950'],
    vague: 'A beautiful outdoor space starts with good planning and plants that you really enjoy.',
    offTopic:
      'The treaty was signed after long negotiations, redrawing borders and opening the river to foreign trade.',
  },
  {
    goal: 'Answer the supplier Brandt: we accept 1,500 valves at €18 each, if they arrive before the audit.',
    brief: 'Reply to supplier Brandt. Accept 1,500 valves at €18 each. Condition: arrival before the audit.',
    draft:
      'Dear Brandt team, we accept your offer of 1,500 valves at €18 each, provided that they arrive before our ' +
      'audit. Please confirm the shipping date, and we will send the purchase order.',
    paraphrase:
      'We agree to buy 1500 units for €18 apiece from Brandt, so long as delivery precedes the inspection; a formal ' +
      'order follows your confirmation.',
    summary: 'We take the 1,500 valves once Brandt confirms the date.',
    label: 'accepted',
    parts: [
      ['Check that 1,500 valves at €18 fit the budget.', 'Purchasing has room for 1,500 at €18 this quarter.'],
      [
        'Find the date of the audit.',
        'The inspectors come in the second week of March, according to the quality calendar.',
      ],
    ],
    review: ['Ask for the certificates.', 'Please include the material certificates.'],
    number: ['1,500', '1,050'],
    vague: 'Thank you for your proposal, which we have read with interest. We look forward to working together.',
    offTopic: 'Stretch your calves against a wall, breathe slowly and hold each side until the tightness eases.',
  },
  {
    goal: 'Summarise the trial for patients: 340 adults took the tablet for 12 weeks, and their migraines halved.',
    brief: 'Patient summary of the trial: 340 adults, one tablet, 12 weeks, migraines halved.',
    draft:
      'In this trial, 340 adults took the tablet every morning for 12 weeks. On average their migraines halved. ' +
      'Some patients felt drowsy at first, which passed within days.',
    paraphrase:
      'A study gave the pill daily to 340 grown-ups over about three months, and they had half as many headaches, ' +
      'with passing sleepiness as the main drawback.',
    summary: 'The tablet halved migraines, with some early drowsiness.',
    label: 'effective',
    parts: [
      [
        'Describe the 340 adults in the trial.',
        'The 340 volunteers had suffered attacks for years, and most were women.',
      ],
      ['List the side effects of the tablet.', 'Drowsiness and a dry mouth were reported, both mild and short-lived.'],
    ],
    review: ['Tell them to ask their doctor.', 'Ask your doctor whether it suits you.'],
    number: ['340', '3400'],
    vague: 'Researchers have studied a new treatment, and the results are encouraging for many people.',
    offTopic: 'The ferry leaves the harbour at dawn, calls at both islands and returns once the tide allows.',
  },
  {
    goal: 'Set up backups for our 9 servers in Dublin, keeping every snapshot for 90 days.',
    brief: 'Backup setup: 9 servers in Dublin, each snapshot kept for 90 days.',
    draft:
      'Each of the 9 servers in Dublin now takes a nightly snapshot. The backups are encrypted, copied to a second ' +
      'region and kept for 90 days, and a restore is rehearsed every month.',
    paraphrase:
      'All nine Irish machines are imaged overnight; the encrypted copies live off-site and expire after 90 days, ' +
      'with a monthly recovery drill.',
    summary: 'Nightly encrypted snapshots, stored in a second region for 90 days.',
    label: 'configured',
    parts: [
      ['Estimate the storage for 90 days of snapshots.', 'With deduplication, 90 days need about twice the live data.'],
      ['Schedule the 9 servers.', 'Jobs start after midnight, staggered so that the uplink is never saturated.'],
    ],
    review: ['Who is alerted on failure?', 'A failed job pages the engineer on call.'],
    number: ['90', '30'],
    vague: 'Protecting data is essential, and a sound strategy gives every organisation peace of mind.',
    offTopic: 'Watercolour dries lighter than it looks, so test each wash on scrap paper before painting the sky.',
  },
  {
    goal: 'Pick a used piano for a child of 8 in a small flat, for no more than £2,200.',
    brief: 'Wanted: a used piano for a child of 8, small flat, no more than £2,200.',
    draft:
      'For a child of 8 in a small flat, pick a used Yamaha upright piano with a practice pedal. It stands against ' +
      'a wall, plays quietly, and sells for no more than £2,200.',
    paraphrase:
      'A second-hand Yamaha upright suits an eight-year-old: compact, easy to muffle for the neighbours, and ' +
      'available within £2,200.',
    summary: 'Get a used Yamaha upright with a practice pedal.',
    label: 'upright',
    parts: [
      [
        'Find used pianos for no more than £2,200.',
        'Two dealers list a Yamaha upright below £2,200, tuned and delivered.',
      ],
      [
        'Say what suits a small flat.',
        'Uprights stand against a wall, and a practice pedal keeps the neighbours happy.',
      ],
    ],
    review: ['Mention tuning.', 'Have it tuned once a year.'],
    number: ['2,200', '3,200'],
    vague: 'Learning an instrument is a wonderful gift, and there are good choices for every family.',
    offTopic: 'Customs forms must state the contents and value of a parcel, and batteries need a separate declaration.',
  },
  {
    goal: 'Planera en konferens i Malmö för 160 deltagare, med en budget på 400000 kronor.',
    brief: 'Uppdrag: konferens i Malmö, 160 deltagare, budget 400000 kronor.',
    draft:
      'Vår konferens i Malmö hålls på Slagthuset, med föredrag på förmiddagen och verkstäder efter lunch för 160 ' +
      'deltagare. Lokal, mat och teknik ryms inom en budget på 400000 kronor.',
    paraphrase:
      'De 160 gästerna samlas på Slagthuset för talare och grupparbete; hela evenemanget kostar högst 400000 kr.',
    summary: 'Föredrag och verkstäder på Slagthuset för 160 deltagare.',
    label: 'genomförbart',
    parts: [
      ['Hitta en lokal för 160 deltagare.', 'Slagthuset rymmer 160 personer och ligger intill centralstationen.'],
      ['Föreslå ett program.', 'Börja med ett inledningstal, fortsätt med korta föredrag och avsluta med verkstäder.'],
    ],
    review: ['Nämn tillgängligheten.', 'Alla salar nås med hiss.'],
    number: ['160', '60'],
    vague: 'Det blir en inspirerande dag med många givande möten och nya tankar.',
    offTopic: 'Kantareller växer gärna i mossig granskog och smakar bäst stekta i smör med lite salt.',
  },
  {
    goal: 'Buat rencana pengiriman 720 karung beras dari Surabaya ke Makassar dalam 10 hari.',
    brief: 'Tugas: pengiriman 720 karung beras, Surabaya ke Makassar, dalam 10 hari.',
    draft:
      'Rencana pengiriman: 720 karung beras dimuat ke dua kontainer di Surabaya, lalu diangkut kapal ke Makassar. ' +
      'Termasuk bongkar muat, semuanya tiba dalam 10 hari.',
    paraphrase:
      'Seluruh 720 sak akan berlayar dengan dua peti kemas dan sampai di Makassar paling lambat 10 hari lagi.',
    summary: 'Beras dikirim dengan kapal dalam dua kontainer, tepat waktu.',
    label: 'bisa',
    parts: [
      ['Hitung kontainer untuk 720 karung.', 'Dua kontainer kecil cukup untuk 720 karung.'],
      ['Cari jadwal kapal ke Makassar.', 'Pelayaran berangkat setiap Selasa dan Jumat dari Tanjung Perak.'],
    ],
    review: ['Tambahkan asuransi.', 'Muatan sudah diasuransikan.'],
    number: ['720', '270'],
    vague: 'Kami akan berusaha memberikan layanan terbaik agar barang Anda aman.',
    offTopic: 'Batik tulis dibuat dengan canting dan malam panas, kemudian kain dicelup warna berulang kali.',
  },
  {
    goal: 'Schreibe den Mietern in Graz, dass der Aufzug ab 11 Uhr für 48 Stunden gewartet wird.',
    brief: 'Aushang für die Mieter in Graz: Der Aufzug wird ab 11 Uhr für 48 Stunden gewartet.',
    draft:
      'Liebe Mieter, der Aufzug in unserem Haus in Graz wird morgen ab 11 Uhr gewartet und steht 48 Stunden still. ' +
      'Wer Hilfe beim Tragen braucht, wendet sich an den Hausmeister.',
    paraphrase:
      'Wegen einer Inspektion fällt der Lift morgen von 11 Uhr an zwei Tage lang aus; der Hausmeister hilft beim Tragen.',
    summary: 'Der Aufzug steht 48 Stunden still, der Hausmeister hilft.',
    label: 'ausgehängt',
    parts: [
      [
        'Bestätige die 48 Stunden mit der Firma.',
        'Der Techniker rechnet fest mit 48 Stunden, da Seile getauscht werden.',
      ],
      ['Kläre, wer Hilfe braucht.', 'Im obersten Stock wohnen zwei ältere Damen, die schlecht Treppen steigen.'],
    ],
    review: ['Die Telefonnummer fehlt.', 'Seine Nummer hängt am schwarzen Brett.'],
    number: ['48', '24'],
    vague: 'Demnächst kann es zu kleineren Einschränkungen kommen. Wir danken für Ihr Verständnis.',
    offTopic: 'Ein guter Espresso braucht frisch gemahlene Bohnen, festen Druck und eine vorgewärmte Tasse.',
  },
  {
    goal: '为深圳的工厂招聘90名装配工，月薪不超过7500元。',
    brief: '招聘需求：深圳工厂，装配工90名，月薪不超过7500元。',
    draft: '深圳工厂将通过职业学校和老员工推荐招聘90名装配工，月薪不超过7500元，包食宿，入职后有一周培训。',
    paraphrase: '我们打算从技校和内部介绍两条渠道找来90位产线工人，每月工资最多7500元，并提供吃住。',
    summary: '通过职业学校和推荐招满90名装配工。',
    label: '可以招满',
    parts: [
      ['找能招到90名装配工的渠道。', '两所职业学校加上员工推荐，足以凑齐90人。'],
      ['调查同行的待遇。', '附近几家企业大多包吃包住，加班另外计算。'],
    ],
    review: ['请写明到岗时间。', '下月初到岗。'],
    number: ['7500', '5700'],
    vague: '我们欢迎有志之士加入，共同创造美好的未来。',
    offTopic: '泡绿茶的水温不宜太高，先温杯再投茶，第二泡的香气往往最好。',
  },
  {
    goal: 'Prepara un plan de estudio de 30 días para el examen de conducir, con 45 minutos diarios.',
    brief: 'Plan de estudio para el examen de conducir: 30 días, 45 minutos diarios.',
    draft:
      'Tu plan de estudio dura 30 días: primero señales, luego prioridades y al final simulacros del examen de ' +
      'conducir. Cada sesión de 45 minutos termina con un repaso de los fallos.',
    paraphrase:
      'Durante un mes dedicarás 45 minutos al día a señales, normas de paso y pruebas cronometradas, revisando siempre tus errores.',
    summary: 'Señales, prioridades y simulacros, en 30 días.',
    label: 'suficiente',
    parts: [
      [
        'Reparte el temario en 30 días.',
        'Un tercio de los 30 días para señales, otro para normas y el último para simulacros.',
      ],
      ['Recomienda materiales.', 'Basta el manual oficial y una aplicación gratuita con preguntas reales.'],
    ],
    review: ['Incluye descansos.', 'Los domingos se descansa.'],
    number: ['30', '20'],
    vague: 'Con constancia y una actitud positiva, seguro que logras tu objetivo muy pronto.',
    offTopic: 'El pulpo queda tierno si se congela antes y se cuece despacio con una hoja de laurel.',
  },
];

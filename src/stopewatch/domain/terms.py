"""What labs call each quantity, in English, Spanish, French and Chinese; the likeliest first.

Case, accents, spaces and punctuation do not count. Units, ages and words such as "No." are read
separately, so they are not listed here.
"""

COLUMN_TERMS = {
    "sample_id": "sample|set|sample name|sample ref|sample reference|muestra|echantillon|样品|"
    "样本|试样|组号|batch|gachee|amasada|批次",
    "specimen_id": "specimen|cylinder|cyl|cube|replicate|rep|probeta|testigo|cilindro|cubo|"
    "eprouvette|cylindre|试件|试块|立方体|圆柱体",
    "pour_id": "pour|vaciado|colada|coulee|浇筑|充填批次",
    "stope": "stope|stope name|tajeo|tajo|caseron|chantier|采场|采场名称|矿房",
    "binder_lot": "binder lot|cement lot|binder batch|cement batch|lote de cemento|lot de liant|"
    "lot de ciment|水泥批号|胶凝材料批号|lot|lote",
    "operator": "operator|technician|tested by|tech|tester|operador|tecnico|operateur|technicien|"
    "试验员|试验人|操作员|检测人",
    "cast_date": "cast date|date cast|casting date|date casted|date of casting|date of cast|"
    "cast on|date made|date moulded|date molded|moulding date|molding date|fecha de moldeo|"
    "fecha moldeo|fecha de vaciado|fecha vaciado|fecha de colado|fecha de elaboracion|"
    "fecha de fabricacion|fecha de preparacion|date de coulee|date coulee|date de moulage|"
    "date de confection|date de fabrication|成型日期|制样日期|浇筑日期|浇注日期|制作日期|"
    "制备日期|sample date|date sampled|sampling date|date of sampling|fecha de muestreo|"
    "fecha muestreo|date de prelevement|date d'echantillonnage|取样日期|pour date|date poured|"
    "date of pour|batch date|mix date|date mixed|date prepared|preparation date|充填日期|cast",
    "test_date": "test date|tested|"
    "date tested|testing date|date of test|date of testing|tested on|"
    "break date|date broken|date of break|crush date|date crushed|crushing date|fecha de ensayo|"
    "fecha ensayo|fecha de rotura|fecha rotura|fecha de prueba|date d'essai|date essai|"
    "date de l'essai|date de rupture|date d'ecrasement|date de bris|试验日期|测试日期|检测日期|"
    "试压日期|破型日期",
    "age_days": "age|curing time|curing age|curing period|curing duration|curing|cure time|cure|"
    "cure age|cured|age at testing|testing age|cure period|test age|age at test|age at break|"
    "break age|edad|edad de rotura|duree de murissement|temps de murissement|试验龄期|"
    "tiempo de curado|curado|temps de cure|duree de cure|age de cure|echeance|"
    "龄期|养护龄期|养护时间|养护天数|养护周期",
    "planned_age_days": "planned age|nominal age|scheduled age|edad nominal|edad programada|"
    "age nominal|age prevu|计划龄期",
    "ucs_mpa": "ucs|strength|compressive strength|unconfined compressive strength|"
    "uniaxial compressive strength|unconfined compression strength|compression strength|"
    "comp strength|concrete compressive strength|crushing strength|stress|compressive stress|"
    "max stress|maximum stress|comp str|resist|esfuerzo|esfuerzo maximo|contrainte|"
    "contrainte maximale|contrainte a la rupture|"
    "peak stress|peak strength|f'c|qu|σc|sigma c|rc|rcs|rcu|resistencia|"
    "resistencia a la compresion|resistencia a compresion|resistencia compresion|"
    "resistencia a la compresion simple|resistencia a la compresion uniaxial|resistance|"
    "resistance a la compression|resistance en compression|resistance a la compression simple|"
    "resistance a la compression uniaxiale|resistance en compression uniaxiale|强度|抗压强度|"
    "单轴抗压强度|无侧限抗压强度|充填体强度",
    "peak_load_kn": "peak load|load|max load|maximum load|failure load|load at failure|"
    "ultimate load|breaking load|peak force|max force|force|carga|carga maxima|carga de rotura|"
    "charge|charge maximale|charge de rupture|force maximale|破坏荷载|峰值荷载|最大荷载|破坏载荷|"
    "峰值载荷|荷载",
    "diameter_mm": "diameter|dia|diam|ø|diametro|diametre|直径",
    "side_mm": "side|side length|cube side|cube size|edge|edge length|lado|arista|cote|arete|边长",
    "area_mm2": "area|loaded area|cross section|cross sectional area|seccion|section|面积|"
    "受压面积|承压面积|截面积",
    "height_mm": "height|length|altura|hauteur|高度",
    "binder_tailings_ratio": "binder to tailings ratio|b/t|c/t|c/s|ctr|灰砂比|灰沙比|胶砂比|灰尾比",
    "binder_pct": "binder in dry solids",
    "solids_pct": "solids|cw|solid|solids concentration|solid concentration|concentration|conc|"
    "mass fraction|slurry mass fraction|solid mass fraction|slurry concentration|"
    "paste solids|"
    "pulp concentration|pulp density|solidos|concentracion|concentracion de solidos|solides|"
    "solide|concentration solide|concentration massique|浓度|质量浓度|料浆浓度|料浆质量浓度|"
    "质量分数|固含量",
    "water_binder_ratio": "water to binder ratio|w/b|w/c|w/cm|a/c|e/c|e/l|水灰比|水胶比",
    "sio2_pct": "sio2|silica|silicon dioxide|二氧化硅",
    "cao_pct": "cao|calcium oxide|氧化钙",
    "al2o3_pct": "al2o3|alumina|aluminum oxide|aluminium oxide|氧化铝",
    "fe2o3_pct": "fe2o3|iron oxide|氧化铁",
    "so3_pct": "so3|sulfur trioxide|sulphur trioxide|三氧化硫",
    "mgo_pct": "mgo|magnesium oxide|氧化镁",
    "cl_pct": "cl|chloride|chlorine",
    "k2o_pct": "k2o|potassium oxide",
    "na2o_pct": "na2o|sodium oxide",
    "alkali_pct": "alkali|alkalis|k2o + na2o|na2o + k2o|potassium sodium oxide",
    "p2o5_pct": "p2o5",
    "f_pct": "f|fluorine|fluoride",
    "d10_um": "d10|dv10",
    "d50_um": "d50|dv50|中值粒径",
    "d90_um": "d90|dv90",
    "cu": "cu|uniformity coefficient|coefficient of uniformity|coeficiente de uniformidad|"
    "coefficient d'uniformite|不均匀系数",
    "cc": "cc|curvature coefficient|coefficient of curvature|coeficiente de curvatura|"
    "coefficient de courbure|曲率系数",
    "cement_grade": "cement grade|cement class|cement strength class|水泥标号|水泥强度等级",
    "material_source": "material source|tailings source|tailings type|tailing type|"
    "tipo de relave|type de residus|尾砂类型|尾砂来源",
    "curing_temp_c": "curing temperature|curing temp|cure temperature|cure temp|"
    "temperatura de curado|temperature de cure|养护温度|temperature|temp|temperatura|温度",
    "slump_mm": "slump|asentamiento|revenimiento|affaissement|坍落度|塌落度",
    "target_mpa": "target|target strength|target ucs|ucs target|design strength|design ucs|"
    "required strength|required ucs|specified strength|resistencia de diseno|"
    "resistencia objetivo|resistencia requerida|resistance visee|resistance cible|设计强度|"
    "目标强度",
    "target_age_days": "target age|design age|specified age|acceptance age|age of target|"
    "edad de diseno|edad especificada|age cible|age de conception|设计龄期",
    "pour_type": "pour type|type of pour|pour stage|fill stage|lift type|tipo de vaciado|"
    "tipo de colada|type de coulee|充填类型",
    "binder_type": "binder type|type of binder|cement type|type of cement|tipo de cemento|"
    "tipo de aglomerante|type de liant|type de ciment|胶凝材料类型|水泥类型|水泥品种",
    "binder_supplier": "binder supplier|cement supplier|cement brand|proveedor de cemento|"
    "fournisseur de liant|fournisseur de ciment|水泥厂家|supplier|proveedor|fournisseur|供应商",
    "origin": "origin|sample origin|sample type|type of sample|origen|tipo de muestra|origine|"
    "type d'echantillon|样品来源|样品类型",
    "specimen_shape": "specimen shape|shape|specimen type|type of specimen|forma|tipo de probeta|"
    "forme|type d'eprouvette|试件形状|试件类型",
    "volume_m3": "volume placed|pour volume|fill volume|volume poured|volume|volumen|"
    "充填量|充填体积|方量",
    "dry_tonnes": "dry solids placed|dry tonnage|tonnes placed|tonnes poured|tonnage|"
    "toneladas secas|tonelaje|tonnes seches|干吨",
    "yield_stress_pa": "yield stress|esfuerzo de fluencia|tension de fluencia|"
    "seuil d'ecoulement|seuil de cisaillement|屈服应力",
}

# The columns whose cells take one of a few values, and what labs write for each.
VALUE_TERMS = {
    "origin": {
        "plant": "plant|production|routine|qc|qa/qc|planta|produccion|usine|生产",
        "trial": "trial|trials|trial mix|mezcla de prueba|melange d'essai|试配",
        "core": "core|cores|cored|drill core|in situ|nucleo|carotte|钻芯|取芯",
        "external": "external|external lab|third party|independent|umpire|externo|externe|外检",
    },
    "specimen_shape": {
        "cube": "cube|cubes|cubic|cubo|cubos|cubique|立方体",
        "cylinder": "cylinder|cylinders|cyl|cylindrical|core|cilindro|cilindros|cylindre|"
        "cylindres|圆柱|圆柱体",
        "prism": "prism|prisms|prisma|prisme|棱柱|棱柱体",
    },
}

MATERIAL_TERMS = {
    "cement": "cement|opc|portland cement|ordinary portland cement|cemento|ciment|水泥",
    "slag": "slag|ggbs|ggbfs|bfs|blast furnace slag|escoria|laitier|矿渣|矿粉|矿渣粉",
    "fly_ash": "fly ash|fa|pfa|ceniza volante|cenizas volantes|cendres volantes|粉煤灰|飞灰",
    "gypsum": "gypsum|desulfurization gypsum|desulphurisation gypsum|fgd gypsum|yeso|gypse|石膏|"
    "脱硫石膏",
    "lime": "lime|quicklime|hydrated lime|cal|chaux|石灰|生石灰",
    "silica_fume": "silica fume|microsilica|humo de silice|microsilice|fumee de silice|硅灰|微硅粉",
    "metakaolin": "metakaolin|calcined clay|metacaolin|偏高岭土",
    "limestone_filler": "limestone filler|limestone powder|limestone|ground limestone|"
    "filler calizo|caliza|filler calcaire|石灰石粉|石粉",
    "waste_rock": "waste rock|crushed waste rock|desmonte|roca esteril|steriles|废石",
    "recycled_aggregate": "recycled aggregate|recycled aggregates|recycled coarse aggregate|"
    "agregado reciclado|granulats recycles|再生骨料",
    "tailings": "tailings|tailing|tails|pt|phosphate tailings|relave|relaves|residus|"
    "residus miniers|尾砂|全尾砂|尾矿",
    "fine_aggregate": "fine aggregate|fine aggregates|fine agg|sand|fine sand|coarse sand|"
    "river sand|arena|agregado fino|sable|细骨料|河砂",
    "coarse_aggregate": "coarse aggregate|coarse aggregates|coarse agg|gravel|grava|"
    "agregado grueso|gravier|粗骨料|碎石",
    "superplasticizer": "superplasticizer|superplasticiser|hrwr|sp|superplastificante|"
    "superplastifiant|减水剂",
    "water": "water|mixing water|free water|agua|eau|水|用水量",
    **{
        f"own_{kind}_{number}": f"own {kind} {number}"
        for kind in ("binder", "filler")
        for number in (1, 2, 3)
    },
}

BINDER_TERMS = "binder|bw|aglomerante|aglutinante|ligante|liant|胶凝材料|胶结剂|胶固粉"
